//! Categories and times, as people write them.

use elbo::Dataset;
use elbo::data::{ColumnKind, DataError, ReadOptions};

fn read(text: &str, options: ReadOptions) -> Result<Dataset, DataError> {
    let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
    std::fs::write(&file, text).unwrap();
    Dataset::read(file.path(), &options)
}

fn training(text: &str) -> Dataset {
    read(text, ReadOptions { types: Some(vec![]), ..Default::default() }).unwrap()
}

fn later(text: &str, training: &Dataset) -> Result<Dataset, DataError> {
    read(text, ReadOptions { expect: Some(training.expected()), ..Default::default() })
}

#[test]
fn times_are_read_to_the_second_and_written_as_they_were() {
    // 2024-03-25 14:30 and the next midnight, in seconds since 1970.
    let (afternoon, midnight) = (1_711_377_000.0, 1_711_411_200.0);
    let cases = [
        ("1931-01-13 01:02:03", "2024-03-25 14:30:00", afternoon),
        ("2024-01-13T01:02:03Z", "2024-03-25T14:30:00Z", afternoon),
        ("2024-01-13T01:02:03.250+02:00", "2024-03-25T14:30:00+02:00", afternoon),
        ("13.01.2024 01:02", "25.03.2024 14:30", afternoon),
        ("01/13/2024 01:02 AM", "03/25/2024 02:30 PM", afternoon),
        ("13/01/2024", "26/03/2024", midnight),
        ("13-Jan-24", "26-Mar-24", midnight),
        ("20240113", "20240326", midnight),
        ("01:02:03", "14:30:00", 52_200.0),
    ];
    for (first, second, seconds) in cases {
        let data = training(&format!("due_date,x\n{first},1\n{second},2\n"));
        assert_eq!(data.example(1)[0], seconds, "{second}");
        assert_eq!([0, 1].map(|row| data.schema().text(0, data.example(row)[0])), [first, second]);
    }
}

#[test]
fn a_later_file_may_spell_its_levels_and_times_otherwise() {
    let data = training(
        "when,kind,zip,x\n25/03/2024,Red,01234,1\n26/03/2024,Red,01234,2\n27/03/2024,Blue,77,3\n28/03/2024,Red,77,4\n",
    );
    let same = later("x,ZIP,kind,when\n1,1234,ｒｅｄ.,2024-03-25\n3,77.0, BLUE ,27/03/2024 00:00\n5,9,Green,\n", &data)
        .unwrap();
    assert_eq!([same.example(0), same.example(1)], [data.example(0), data.example(2)]);
    assert_eq!(same.example(2)[1..3], [2.0, 2.0]);
    assert!(same.notices().iter().any(|it| it.contains("never saw, such as \"Green\"")));
    let error = later("when,kind,zip,x\n03/25/2024,Red,77,1\n", &data).unwrap_err();
    assert!(matches!(error.kind(), DataError::NotATime { .. }), "{error}");
    assert!(later("when,zip,x\n25/03/2024,77,1\n", &data).unwrap_err().to_string().contains("\"kind\""));
}

#[test]
fn an_open_order_of_day_and_month_is_told() {
    let data = training("day,x\n03/01/2024,1\n03/02/2024,2\n03/03/2024,3\n");
    assert_eq!(data.example(1)[0] - data.example(0)[0], 86_400.0);
    assert!(data.notices()[0].contains("the month is read first"));
}

#[test]
fn what_names_a_row_or_a_person_is_no_category() {
    let row =
        |row: usize| format!("{},{},u{1}@example.org,Person {1},{},{}\n", row + 1, row / 3, row % 4, row * row % 17);
    let data = training(&format!("no,customer_id,contact,name,store_id,x\n{}", String::from_iter((0..120).map(row))));
    assert_eq!(data.schema().ids(), ["no", "customer_id", "contact", "name"]);
    assert_eq!([0, 1].map(|it| data.schema().domain(it).kind()), [ColumnKind::Category, ColumnKind::Number]);
}
