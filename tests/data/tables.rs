//! Text tables as people and programs save them.

use elbo::data::{Axes, DataError, DecimalMark, Form, ReadOptions, Values};

use crate::support::*;

const CLEAN: &str = "a,b\n1.5,-2\n1200.25,4\n0.125,6\n";
const CELLS: [f64; 6] = [1.5, -2.0, 1200.25, 4.0, 0.125, 6.0];

#[test]
fn ordinary_variants_give_the_clean_result() {
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.trim_end(),
        "\u{feff}a,b\r\n1.5,-2\r\n1200.25,4\r\n0.125,6\r\n\x1a",
        "a,b\r1.5,-2\r1200.25,4\r0.125,6\r",
        "sep=;\na;b\n1,5;-2\n1.200,25;4\n0,125;6\n",
        "a\tb\n1,5\t-2\n1 200,25\t4\n0,125\t6\n",
        "a | b\n1.5 | -2\n1200.25 | 4\n0.125 | 6\n",
        "# a b\n    1.5  -2\n1200.25   4\n# a pause\n  0.125   6\n",
        "Sales by region,\nExported,today\n\na,b\n\n1.5,-2\n,\n1200.25,4\n0.125,6\n,\n",
        "Sales, by region, in spring\na,b\n1.5,-2\n1200.25,4\n0.125,6\n",
        "a,b,\n1.5,-2,\n1200.25,4,\n0.125,6,\n",
        "a,b\n1.5,-2,\n1200.25,4,\n0.125,6,\n",
        ",a,b\n0,1.5,-2\n1,1200.25,4\n2,0.125,6\n",
        "Unnamed: 0,a,b\n0,1.5,-2\n1,1200.25,4\n2,0.125,6\n",
        "\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 1200.25 4\n\"3\" 0.125 6\n",
        "a,b\n$1.50,(2)\n\"$1,200.25\",+4\n12.5%,6e0\n",
        "a,b\n１．５,－２\n0.120025D+04,4\n0.125,6\n",
        "a,b\n1.5,2-\n1200.25,4.\n.125,6\n",
        "street,a,b\n12345 Main,1.5,-2\n23456 High,1200.25,4\n34567 Low,0.125,6\n",
    ];
    let clean = read("t.csv", CLEAN).unwrap();
    assert_eq!(values(&clean), CELLS);
    assert!(clean.notices().is_empty());
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16, gzip(CLEAN.as_bytes())]) {
        let text = String::from_utf8_lossy(&bytes);
        let table = read("t.csv", &bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((table.form(), table.fingerprint()), (clean.form(), clean.fingerprint()), "{text:?}");
    }
}

#[test]
fn a_table_needs_no_header() {
    let table = read("t.txt", "1.5 -2\n1200.25 4\n0.125 6\n").unwrap();
    assert_eq!((table.form(), values(&table)), (&Form::numbered("x", 2), CELLS.to_vec()));
    assert_eq!(read("t.csv", "0,1,2\n3,4,5\n").unwrap().len(), 2);
    assert_eq!(read("t.csv", "NA,NA,1\n3,4,5\n").unwrap().len(), 2);
    assert_eq!(values(&read("t.csv", "7").unwrap()), [7.0]);
}

#[test]
fn a_header_may_be_numbers() {
    assert_eq!(columns(&read("t.csv", "0,1\n0.5,2\n7,1.5\n").unwrap()), ["0", "1"]);
    assert_eq!(columns(&read("t.csv", ",0,1\n0,5,2\n1,7,1\n").unwrap()), ["0", "1"]);
    assert_eq!(columns(&read("t.csv", "country,2019,2020\nPeru,5,2\nMali,7,1\n").unwrap()), ["2019", "2020"]);
}

#[test]
fn one_column_may_have_decimal_commas() {
    let table = read("t.csv", "body weight\n1,5\n2,25\n").unwrap();
    assert_eq!((columns(&table), values(&table)), (vec!["body weight"], vec![1.5, 2.25]));
}

#[test]
fn an_open_decimal_mark_is_told_and_one_in_doubt_is_refused() {
    let open = read("t.csv", "a;b\n1,250;3\n2,345;4\n").unwrap();
    assert_eq!(open.example(0), [1.25, 3.0]);
    assert_notice(&open, "option `decimal=point`");
    for text in ["a;b\n1.250;3\n980;4\n".into(), format!("a;b\n{}1.250;2,5\n", "1.250;3\n".repeat(20_000))] {
        assert_fails(read("t.csv", &text), &["line 2", "1.250", "option `decimal=comma`"]);
        let told = ReadOptions { decimal: Some(DecimalMark::Comma), ..ReadOptions::default() };
        assert_eq!(read_with("t.csv", text, &told).unwrap().example(0), [1250.0, 3.0]);
    }
}

#[test]
fn text_dates_and_ignored_columns_are_carried() {
    let text = "id,day,a,kind,b\nu1,2024-01-05,1,10,5\n\"u,\n2\",2024-01-06,2,9.0,6\nu3,2024-01-07,3,9,7\n";
    let table = read_with("t.csv", text, &ReadOptions { ignore: vec!["b".into()], ..labelled("kind") }).unwrap();
    assert_eq!(columns(&table), ["a"]);
    let carried = carried(&table);
    assert_eq!(carried.iter().map(|column| column.0).collect::<Vec<_>>(), ["id", "day", "kind", "b"]);
    assert_eq!(carried[0].1, ["u1", "u,\n2", "u3"]);
    assert_notice(&table, r#""id", "day""#);
    let labels = table.labels().unwrap();
    assert_eq!(labels.classes, ["9", "10"]);
    assert_eq!(labels.of_example, [1, 0, 0]);
}

#[test]
fn missing_cells_are_nan_and_booleans_are_bits() {
    let table = read("t.csv", "a,b\n,TRUE\nNA,false\n2,n/a\nNA,NA\n").unwrap();
    let nan = f64::NAN;
    assert_close(&values(&table), &[nan, 1.0, nan, 0.0, 2.0, nan, nan, nan], 0.0);
    assert_notice(&table, "all missing: line 5");
    assert_notice(&read("t.csv", "a,b\n1,2\n,\n").unwrap(), "every cell is empty: 1");
}

#[test]
fn huge_offsets_survive_a_wild_first_cell() {
    let table = read("t.csv", "t\n1e30\n1700000000.125\n1700000001.25\n1700000002.5\n-1e300\n").unwrap();
    assert_eq!(values(&table)[1..4], [1700000000.125, 1700000001.25, 1700000002.5]);
    assert!(table.example(4)[0].is_finite() && table.example(4)[0] < -3e38);
}

#[test]
fn a_column_of_amounts_never_dips_below_zero() {
    let table = read("t.csv", "amount\n5.3\n0\n7.1\n").unwrap();
    assert_eq!(table.statistics()[0].min, 0.0);
}

#[test]
fn columns_that_start_empty_are_settled_at_the_end() {
    let text = format!("a,late,note,never\n{}2,1700000000.5,hello,\n", "1,,,\n".repeat(20_000));
    let table = read("t.csv", &text).unwrap();
    assert_eq!((columns(&table), table.example(20_000)), (vec!["a", "late"], vec![2.0, 1700000000.5]));
    assert_eq!((table.carried().len(), table.carried()[0].get(20_000)), (1, "hello"));
    assert_notice(&table, r#""note", "never""#);
    assert_fails(read("t.csv", text + "3,oops,,\n"), &["line 20003", "late", "oops"]);
}

#[test]
fn errors_give_the_line_as_an_editor_counts_it() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["id,a", "", "\"two", "lines\",1", "x,2", "", "y,oops", "z,3"].join(end);
        let error = read("t.csv", text).unwrap_err();
        assert!(matches!(error.kind(), DataError::NotANumber { line: 7, column, .. } if column == "a"), "{error}");
    }
}

#[test]
fn faults_are_named() {
    let cases: [(&[u8], &[&str]); 7] = [
        (b"", &["t.csv", "no examples"]),
        (b"a,b\n", &["no examples"]),
        (b"a,b\n1,2\n3,4,5\n6,7\n", &["line 3", "2 columns"]),
        (b"a,b,c\n1,2,3,4,5\n5,6,7,8,9\n", &["line 1", "3 names"]),
        (b"a,b\nx,y\nz,w\n", &["no column of numbers"]),
        (b"a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "quote"]),
        (b"a\tb\n1,234\t5\n2,345\t6\n", &["line 2", "1,234", "thousands"]),
    ];
    for (bytes, parts) in cases {
        assert_fails(read("t.csv", bytes), parts);
    }
    let misspelt = ReadOptions { ignore: vec!["c".into()], ..ReadOptions::default() };
    assert_fails(read_with("t.csv", CLEAN, &misspelt), &["option `ignore`", "\"c\"", "\"a\", \"b\""]);
    assert_fails(read_with("t.csv", CLEAN, &labelled("class")), &["option `labels`", "\"class\""]);
    assert_fails(read_with("t.csv", "a,y\n1,p\n2,\n", &labelled("y")), &["example 2", "no label"]);
}

#[test]
fn rows_fold_into_pictures() {
    let text = "label,a,b,c,d,e,f\n7,0,1,2,253,254,255\n";
    let options = |shape| ReadOptions { labels: Some("label".into()), ..shaped(shape) };
    let colour = read_with("t.csv", text, &options("1x2")).unwrap();
    assert_eq!(colour.form(), &Form::Pictures { channels: 3, height: 1, width: 2, axes: Axes::ChannelsLast });
    assert_eq!(colour.values(), &Values::Bytes(vec![0, 253, 1, 254, 2, 255].into()));
    assert_fails(read_with("t.csv", text, &options("2x2")), &["6 numbers", "2x2x1"]);

    let late_fraction = read_with("t.csv", "0,1\n".repeat(20_000) + "0.5,1\n", &shaped("1x2")).unwrap();
    assert_eq!((late_fraction.example(0), late_fraction.example(20_000)), (vec![0.0, 1.0], vec![0.5, 1.0]));
}

#[test]
fn rows_may_be_longer_than_the_first_look() {
    let row = vec!["0.125"; 60_000].join(",") + "\n";
    let table = read("t.csv", row.repeat(2)).unwrap();
    assert_eq!((table.len(), table.form().features()), (2, 60_000));
}
