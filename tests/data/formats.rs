//! Every format of table gives what its CSV gives.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use elbo::data::{Dataset, Form, ReadOptions, Scores, TextColumn, Writer};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use zip::ZipWriter;

use crate::support::*;

const CSV: &str = "site,day,temp,count\nNorth,2024-03-01,20.5,1200\nSouth,2024-03-02,,7\nNorth,2024-03-03,-3.25,41\n";

fn batch() -> RecordBatch {
    let columns: [(&str, ArrayRef); 4] = [
        ("site", Arc::new(DictionaryArray::<Int8Type>::from_iter(["North", "South", "North"]))),
        ("day", Arc::new(Date32Array::from(vec![19783, 19784, 19785]))),
        ("temp", Arc::new(Float32Array::from(vec![Some(20.5), None, Some(-3.25)]))),
        ("count", Arc::new(Int64Array::from(vec![1200, 7, 41]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet(batch: &RecordBatch, compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression).set_max_row_group_row_count(Some(2));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn feather(batch: &RecordBatch, compression: CompressionType) -> Vec<u8> {
    let packed = IpcWriteOptions::default().try_with_compression(Some(compression)).unwrap();
    let mut writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), packed).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn arrow_stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    (0..batch.num_rows()).for_each(|row| writer.write(&batch.slice(row, 1)).unwrap());
    writer.into_inner().unwrap()
}

fn zip(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook of named sheets, each given as CSV. `@45352` is the day that Excel stores as that number.
fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |(text, column): (&str, char), line: usize| match text.strip_prefix('@') {
        _ if text.is_empty() => String::new(),
        Some(day) => format!(r#"<c r="{column}{line}" s="1"><v>{day}</v></c>"#),
        _ if text.starts_with('#') => format!(r#"<c r="{column}{line}" t="e"><v>{text}</v></c>"#),
        _ if text.parse::<f64>().is_ok() => format!(r#"<c r="{column}{line}"><v>{text}</v></c>"#),
        _ => format!(r#"<c r="{column}{line}" t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let row = |(text, line): (&str, usize)| {
        format!(r#"<row r="{line}">{}</row>"#, text.split(',').zip('B'..).map(|it| cell(it, line)).collect::<String>())
    };
    let (mut files, mut listed, mut links) = (Vec::new(), String::new(), String::new());
    for ((name, text), id) in sheets.iter().zip(1..) {
        let rows: String = text.lines().zip(1..).map(row).collect();
        files
            .push((format!("xl/worksheets/{id}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &format!(r#"<Relationship Id="r{id}" Type="{RELATION}/worksheet" Target="worksheets/{id}.xml"/>"#);
    }
    let root = format!(r#"<Relationship Id="r" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>"#);
    let parts = [
        ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml", format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{listed}</sheets></workbook>"#)),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#.into(),
        ),
    ];
    zip(&files.iter().map(|(name, text)| (name.as_str(), text.clone())).chain(parts).collect::<Vec<_>>())
}

fn ods(csv: &str) -> Vec<u8> {
    let cell = |text: &str| match text.parse::<f64>() {
        Ok(number) => format!(r#"<table:table-cell office:value-type="float" office:value="{number}"/>"#),
        _ => format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#),
    };
    let row =
        |line: &str| format!("<table:table-row>{}</table:table-row>", line.split(',').map(cell).collect::<String>());
    let table = format!(r#"<table:table table:name="one">{}</table:table>"#, csv.lines().map(row).collect::<String>());
    let kind = "application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", kind), ("META-INF/manifest.xml", "<manifest:manifest/>"), ("content.xml", &table)])
}

/// The table of [`CSV`] in each format.
pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let records = [
        r#"{"site": "North", "day": "2024-03-01", "temp": 20.5, "count": 1200}"#,
        r#"{"count": 7, "site": "South", "day": "2024-03-02", "temp": NaN}"#,
        r#"{"site": "North", "day": "2024-03-03", "temp": -3.25, "count": "41"}"#,
    ];
    let sheet = "Readings\n\nsite,day,temp,count\n,,°C,pieces\nNorth,@45352,20.5,1200\nSouth,@45353,#DIV/0!,7\n\
                 North,@45354,-3.25,41\nTotal,,17.25,1248\n\nSource: logger";
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    bzip2.write_all(CSV.as_bytes()).unwrap();
    vec![
        ("t.parquet", parquet(&batch(), Compression::SNAPPY)),
        ("t.parquet.gz", gzip(&parquet(&batch(), Compression::GZIP(Default::default())))),
        ("zstd.parquet", parquet(&batch(), Compression::ZSTD(Default::default()))),
        ("brotli.parquet", parquet(&batch(), Compression::BROTLI(Default::default()))),
        ("t.feather", feather(&batch(), CompressionType::LZ4_FRAME)),
        ("zstd.feather", feather(&batch(), CompressionType::ZSTD)),
        ("t.arrows", arrow_stream(&batch())),
        ("t.xlsx", xlsx(&[("Notes", "Made by hand"), ("Data", sheet)])),
        ("t.ods", ods(CSV)),
        ("t.jsonl", records.join("\r\n").into()),
        ("t.json", format!("[\n{}\n]", records.join(",\n")).into()),
        ("t.zip", zip(&[("README.txt", "Readings"), ("data/t.csv", CSV), ("__MACOSX/._t.csv", "")])),
        ("t.csv.bz2", bzip2.finish().unwrap()),
        ("t.csv.zst", [&CSV[..30], &CSV[30..]].map(|part| zstd::encode_all(part.as_bytes(), 0).unwrap()).concat()),
    ]
}

#[test]
fn every_format_gives_what_its_csv_gives_whatever_its_name() {
    let csv = read_with("t.csv", CSV, &labelled("site")).unwrap();
    for (name, bytes) in samples() {
        for (name, options) in
            [(name, labelled("site")), ("data", ReadOptions { labels: Some("site".into()), ..expecting(&csv) })]
        {
            let table = read_with(name, &bytes, &options).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!((table.form(), table.carried()), (csv.form(), csv.carried()), "{name}");
            assert_eq!(table.fingerprint(), csv.fingerprint(), "{name}");
        }
    }
}

#[test]
fn nested_values_become_columns_and_long_ids_keep_their_digits() {
    let lists = ListArray::from_iter_primitive::<Float32Type, _, _>([
        Some([Some(1.0), Some(2.0)]),
        None,
        Some([Some(5.0), Some(6.0)]),
    ]);
    let cents = Decimal128Array::from(vec![150, -25, 0]).with_precision_and_scale(9, 2).unwrap();
    let size = StructArray::try_from(vec![("cost", Arc::new(cents) as ArrayRef)]).unwrap();
    let ids = UInt64Array::from(vec![u64::MAX, 1, 2]);
    let columns_of: [(&str, ArrayRef); 3] =
        [("key", Arc::new(ids)), ("code", Arc::new(lists)), ("box", Arc::new(size))];
    let json = r#"{"key": 18446744073709551615, "code": [1, 2], "box": {"cost": 1.5}}
                  {"key": 1, "box": {"cost": -0.25}}
                  {"key": 2, "code": [5, 6], "box": {"cost": 0}}"#;
    for bytes in [parquet(&RecordBatch::try_from_iter(columns_of).unwrap(), Compression::UNCOMPRESSED), json.into()] {
        let table =
            read_with("t", bytes, &ReadOptions { ignore: vec!["key".into()], ..ReadOptions::default() }).unwrap();
        assert_eq!(columns(&table), ["code.0", "code.1", "box.cost"]);
        assert_close(&values(&table), &[1.0, 2.0, 1.5, f64::NAN, f64::NAN, -0.25, 5.0, 6.0, 0.0], 0.0);
        assert_eq!(table.carried()[0].get(0), "18446744073709551615");
    }
}

#[test]
fn written_parquet_has_the_types_of_its_columns() {
    let (scratch, ids) = (Scratch::new(), [TextColumn::new("id", ["7", ""]), TextColumn::new("code", ["007", "=1"])]);
    let written = |name| {
        let file = std::fs::File::open(scratch.path(name)).unwrap();
        ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap().next().unwrap().unwrap()
    };
    let mut writer = Writer::create(&scratch.path("o.parquet"), &Form::numbered("z", 1), 2).unwrap().carrying(&ids);
    writer.push(&[1700000000.125, -2.0]).unwrap();
    writer.finish().unwrap();
    let wanted: [ArrayRef; 3] = [
        Arc::new(Int64Array::from(vec![Some(7), None])),
        Arc::new(StringArray::from(vec!["007", "=1"])),
        Arc::new(Float64Array::from(vec![1700000000.125, -2.0])),
    ];
    assert_eq!(written("o.parquet").columns(), wanted);

    let (anomalies, p_values, nll) = (vec![false, true], vec![0.25, 0.125], vec![2.0, 3.0]);
    let scores = Scores { values: vec![0.5, 9.0], anomalies, p_values, nll, ..Scores::default() };
    scores.write(&scratch.path("s.parquet"), &[], &[]).unwrap();
    let scores = Dataset::read(scratch.path("s.parquet"), &ReadOptions::default()).unwrap();
    assert_eq!(columns(&scores), ["score", "anomaly", "p_value", "nll"]);
    assert_eq!(values(&scores), [0.5, 0.0, 0.25, 2.0, 9.0, 1.0, 0.125, 3.0]);
}

#[test]
fn a_sheet_is_picked_by_its_name_or_its_number() {
    let book = xlsx(&[("Jan", "a\n1\n2"), ("Feb", "a\n3\n4")]);
    let sheet =
        |name: &str| read_with("t.xlsx", &book, &ReadOptions { sheet: Some(name.into()), ..Default::default() });
    assert_notice(&read("t.xlsx", &book).unwrap(), r#"read "Jan", of "Jan", "Feb"; option `sheet`"#);
    assert_eq!([values(&sheet("feb").unwrap()), values(&sheet("2").unwrap())], [[3.0, 4.0]; 2]);
    assert_fails(sheet("Mar"), &["option `sheet`", "\"Jan\", \"Feb\""]);
}

#[test]
fn an_npz_gives_its_examples_and_their_labels() {
    let (x, y) = (npy("|u1", false, &[2, 2], &[5, 1, 6, 0]), npy("|u1", false, &[2], &[9, 3]));
    let table = read_with("a.npz", zip(&[("y.npy", &y), ("x.npy", &x)]), &labelled("y")).unwrap();
    assert_eq!((values(&table), &table.labels().unwrap().of_example), (vec![5.0, 1.0, 6.0, 0.0], &vec![1, 0]));

    let both = zip(&[("train.npy", x), ("test.npy", npy("|u1", false, &[1, 2], &[7, 8]))]);
    let key = |key: &str| read_with("a.npz", &both, &ReadOptions { key: Some(key.into()), ..Default::default() });
    assert_fails(read("a.npz", &both), &["\"train\", \"test\"", "option `key`"]);
    assert_eq!(values(&key("test").unwrap()), [7.0, 8.0]);
    assert_fails(key("x"), &["option `key`", "\"x\""]);
}

#[test]
fn faults_are_named() {
    let cases: [(&str, Vec<u8>, &[&str]); 6] = [
        ("t.parquet", parquet(&batch(), Compression::SNAPPY)[..200].to_vec(), &["damaged Parquet"]),
        ("t.parquet", parquet(&batch().slice(0, 0), Compression::SNAPPY), &["no examples"]),
        ("t.xls", b"\xd0\xcf\x11\xe0".to_vec(), &["password", ".xlsx"]),
        ("t.zip", zip(&[("a.png", ""), ("b.png", "")]), &["unpack"]),
        ("t.jsonl", b"{\"a\": 1}\n{\"a\": \n".to_vec(), &["line 2", "JSON"]),
        ("t.json", br#"{"a": {"0": 1, "1": 2}}"#.to_vec(), &["one object a line"]),
    ];
    for (name, bytes, parts) in cases {
        assert_fails(read(name, bytes), parts);
    }
}
