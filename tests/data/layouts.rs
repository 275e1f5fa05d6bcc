//! What people put above, below and among a table's rows.

use elbo::data::{Dataset, Header, ReadOptions};

use crate::support::*;

const NAMES: &str = "temp,press,flow\n";
const TOP: &str = "20.5,1001.25,48\n18.25,998.5,53\n22.75,1010,47\n";
const BOTTOM: &str = "19.5,1003.75,51\n21,995.5,58\n17.25,1007,45\n";

#[track_caller]
fn assert_clean(text: &str, options: &ReadOptions) -> Dataset {
    let table = read_with("t.csv", text, options).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(table.fingerprint(), read("t.csv", [NAMES, TOP, BOTTOM].concat()).unwrap().fingerprint(), "{text:?}");
    table
}

fn rows_with(before: &str, after: &str) -> String {
    [TOP, BOTTOM].concat().lines().map(|row| format!("{before}{row}{after}\n")).collect()
}

#[test]
fn units_repeats_and_footers_are_no_examples() {
    let later = expecting(&read("t.csv", [NAMES, TOP].concat()).unwrap());
    for (below_header, middle, end, notice) in [
        ("degC,hPa,l/min\n", "", "", "units"),
        ("degC,-,%\n", "", "", "units"),
        ("in 1000,1000 EUR,per 100 g\n", "", "", "units"),
        ("", "TEMP,Press,Flow\n", "", "repeats of the header: line 5"),
        ("[°C],[hPa],[m3/h]\nAvg,Avg,Max\n", "", "", "line 3"),
        ("---,---,---\n", "", "(6 rows)\n", "footer, from line 9"),
        ("", NAMES, "", "repeats of the header: line 5"),
        ("degC,hPa,l/min\n", "\u{feff}temp,press,flow\ndegC,hPa,l/min\n", "", "line 6 and 1 more"),
        ("", "", "Rows:,6\n", "footer"),
        ("", "", "\nSource: plant logger\n", "footer"),
        ("", "", ",,\nSource: plant logger,,\nExported in 2024,,\n", "footer"),
        ("", "", "\nSource: logger 7, hall B\n", "footer"),
    ] {
        let text = [NAMES, below_header, TOP, middle, BOTTOM, end].concat();
        let table = assert_clean(&text, &ReadOptions::default());
        assert_eq!(columns(&table), ["temp", "press", "flow"]);
        assert_notice(&table, notice);
        assert_eq!(values(&read_with("t.csv", text, &later).unwrap()), values(&table));
    }
}

#[test]
fn a_loggers_file_has_a_title_and_two_rows_of_units() {
    let top = "TOA5,st1,CR1000,1234,OS,prog\nTIMESTAMP,temp,press,flow\nTS,degC,hPa,l/min\n,Avg,Avg,Avg\n";
    let table = assert_clean(&(top.to_owned() + &rows_with("2024-01-01 00:00,", "")), &ReadOptions::default());
    assert_eq!(columns(&table), ["temp", "press", "flow"]);
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    for (header, names) in [
        ("inlet,,outlet\ntemp,press,flow\n", ["temp", "press", "flow"]),
        ("inlet,,outlet\ntemp,press,temp\n", ["inlet temp", "inlet press", "outlet temp"]),
        ("in,in,out\ntemp,press,temp\n", ["in temp", "in press", "out temp"]),
        ("temp,temp,temp.1\n", ["temp", "temp.2", "temp.1"]),
        ("400,410,420\n", ["400", "410", "420"]),
    ] {
        let text = [header, TOP, BOTTOM].concat();
        let table = assert_clean(&text, &ReadOptions::default());
        assert_eq!(columns(&table), names);
        assert_clean(&text, &expecting(&table));
    }
    let spectra = assert_clean(&format!("sample,400,410,420\n{}", rows_with("s,", "")), &ReadOptions::default());
    assert_eq!(columns(&spectra), ["400", "410", "420"]);
}

#[test]
fn short_rows_lack_their_last_cells() {
    let text = format!("temp,press,flow,note\n{}{BOTTOM}", TOP.replacen('\n', ",checked\n", 1));
    assert_eq!(carried(&assert_clean(&text, &ReadOptions::default())), [("note", vec!["checked", "", "", "", "", ""])]);
    let table = read("t.csv", "a,b\n1,2\n3\n5,6\n").unwrap();
    assert_close(&values(&table), &[1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0], 0.0);
    assert_notice(&table, "short rows are read as missing: line 3");
    assert_fails(read("t.txt", "a b\n1 2\n3\n5 6\n"), &["line 3", "2 columns"]);
}

#[test]
fn failed_calculations_are_missing() {
    for cell in ["#DIV/0!", "#NAME?", "#WERT!", "#NV", "Err:502", "Inf", "-inf", "1e999"] {
        let table = read("t.csv", format!("a,b\n{cell},2\n3,4\n5,6\n")).unwrap();
        assert_close(&values(&table), &[f64::NAN, 2.0, 3.0, 4.0, 5.0, 6.0], 0.0);
        assert_notice(&table, "read as missing: line 2");
    }
}

#[test]
fn a_slip_in_the_first_or_last_row_is_not_taken_for_units_or_a_footer() {
    assert_fails(read("t.csv", [NAMES, "2o.5,1001,48\n", TOP, BOTTOM].concat()), &["line 2", "2o.5"]);
    assert_fails(read("t.csv", [NAMES, "<0.1,<900,<5\n", TOP, BOTTOM].concat()), &["line 2", "<0.1"]);
    assert_fails(read("t.csv", [NAMES, TOP, BOTTOM, "2o.5,1001,48\n"].concat()), &["line 8", "2o.5"]);
    assert_fails(read("t.csv", "a,b\n1,7\n2,7\n3o,7\n"), &["line 4", "3o"]);
}

#[test]
fn the_options_settle_the_header_and_the_delimiter() {
    let header = |header| ReadOptions { header: Some(header), ..ReadOptions::default() };
    let below_a_long_title = ["gain,3\n".repeat(300).as_str(), "3,1,2\n", TOP, BOTTOM].concat();
    assert_eq!(columns(&assert_clean(&below_a_long_title, &header(Header::Line(301)))), ["3", "1", "2"]);
    assert_eq!(read_with("t.csv", ["0,1,2\n", TOP].concat(), &header(Header::None)).unwrap().len(), 4);
    assert_fails(read_with("t.csv", TOP, &header(Header::Line(9))), &["option `header`", "line 9"]);
    let tildes = [NAMES, TOP, BOTTOM].concat().replace(',', "~");
    assert_clean(&tildes, &ReadOptions { delimiter: Some(b'~'), ..ReadOptions::default() });
}

#[test]
fn legacy_encodings_are_detected() {
    for (encoding, names) in [
        (encoding_rs::WINDOWS_1252, ["temp °C", "Höhe", "flow m³"]),
        (encoding_rs::SHIFT_JIS, ["温度の平均", "圧力", "流量"]),
        (encoding_rs::WINDOWS_1251, ["температура", "давление", "расход"]),
    ] {
        let text = [&names.join(","), "\n", TOP, BOTTOM].concat();
        let table = read("t.csv", encoding.encode(&text).0).unwrap();
        assert_eq!(columns(&table), names);
        assert_notice(&table, encoding.name());
    }
    let late = [b"site,a\n".as_slice(), &b"Bern,1\n".repeat(50_000), b"Z\xfcrich,2\n"].concat();
    assert_eq!(read("t.csv", late).unwrap().carried()[0].get(50_000), "Zürich");
}

#[test]
fn an_encoding_may_be_given() {
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() };
    let unmarked: Vec<u8> = "é,b\n1,2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_fails(read("t.csv", "a,b\n1,2\n".replace("", "\0")), &["option `encoding=utf-16le`"]);
    assert_eq!(columns(&read_with("t.csv", unmarked, &named("utf-16-le")).unwrap()), ["é", "b"]);
    assert_eq!(columns(&read_with("t.csv", b"\xe9,b\n1,2\n", &named("cp1251")).unwrap()), ["й", "b"]);
    assert_fails(read_with("t.csv", b"a,b\n1,caf\xe9\n2,x\n", &named("utf-8")), &["line 2", "UTF-8"]);
    assert_fails(read_with("t.csv", TOP, &named("klingon")), &["klingon", "windows-1252"]);
}

#[test]
fn dates_that_lost_their_format_are_no_feature() {
    let with_days = |name: &str| format!("{name},{NAMES}{}", rows_with("45352,", ""));
    for name in ["date", "Order Date", "shipDate"] {
        assert_notice(&assert_clean(&with_days(name), &ReadOptions::default()), name);
    }
    for name in ["sales_to_date", "update", "income"] {
        assert_eq!(columns(&read("t.csv", with_days(name)).unwrap())[0], name);
    }
}
