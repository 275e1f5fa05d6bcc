//! Whatever is written reads back the same.

use elbo::data::{Axes, Dataset, Form, ReadOptions, TextColumn, Values, Writer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

/// The width, and cells of which some are missing. The first row is whole, so that every column has a number.
fn table() -> impl Strategy<Value = (usize, Vec<f64>)> {
    (1..6usize, 0..30usize).prop_flat_map(|(width, rows)| {
        let cell = prop_oneof![9 => -100.0..100.0, 1 => Just(f64::NAN)];
        let rows = (vec(-100.0..100.0, width), vec(cell, rows * width));
        (Just(width), rows.prop_map(|(first, rest)| [first, rest].concat()))
    })
}

fn pictures() -> impl Strategy<Value = (Form, Vec<u8>)> {
    let axes = select(vec![Axes::ChannelsFirst, Axes::ChannelsLast]);
    (1..=4usize, 5..9usize, 5..9usize, 1..5usize, axes).prop_flat_map(|(channels, height, width, count, axes)| {
        (Just(Form::Pictures { channels, height, width, axes }), vec(any::<u8>(), count * channels * height * width))
    })
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn tables_survive_csv_and_npy((width, cells) in table(), offset in select(vec![0.0, 1.7e9, -3e11])) {
        let (scratch, form) = (Scratch::new(), Form::numbered("c", width));
        let shifted: Vec<f64> = cells.iter().map(|cell| cell + offset).collect();
        for (name, cells, tolerance) in [("o.csv", &shifted, 1e-3), ("o.npy", &cells, 2e-5)] {
            write(&scratch.path(name), &form, cells);
            let back = Dataset::read(scratch.path(name), &ReadOptions::default()).unwrap();
            assert_close(&values(&back), cells, tolerance);
        }
    }

    #[test]
    fn every_dialect_reads_the_same(
        (width, cells) in table(),
        (delimiter, mark) in select(vec![(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", "."), ("  ", ".")]),
        end in select(vec!["\n", "\r\n", "\r", "\n\n"]),
    ) {
        let names: Vec<String> = (0..width).map(|at| format!("c{at}")).collect();
        let print = |cell: &f64| cell.to_string().replace('.', mark);
        let line = |row: &[f64]| row.iter().map(print).collect::<Vec<_>>().join(delimiter);
        let lines: Vec<String> = [names.join(delimiter)].into_iter().chain(cells.chunks(width).map(line)).collect();
        let (found, wanted) = (read("t.csv", lines.join(end)).unwrap(), Dataset::table_f64(&cells, names).unwrap());
        prop_assert_eq!((found.form(), found.fingerprint()), (wanted.form(), wanted.fingerprint()));
    }

    #[test]
    fn carried_text_survives(ids in vec("id[a-c,;\"\n é]{0,6}z", 1..20)) {
        let (scratch, ids) = (Scratch::new(), [TextColumn::new("id", ids)]);
        let form = Form::numbered("z", 1);
        let mut writer = Writer::create(&scratch.path("o.csv"), &form, ids[0].len()).unwrap().carrying(&ids);
        writer.push(&vec![0.5; ids[0].len()]).unwrap();
        writer.finish().unwrap();
        let back = Dataset::read(scratch.path("o.csv"), &ReadOptions::default()).unwrap();
        prop_assert_eq!(back.carried(), &ids);
    }

    #[test]
    fn pictures_survive_every_format((form, bytes) in pictures()) {
        let scratch = Scratch::new();
        let pixels: Vec<f64> = bytes.iter().map(|&byte| f64::from(byte) / 255.0).collect();
        write(&scratch.path("o.npy"), &form, &pixels);
        let array = Dataset::read(scratch.path("o.npy"), &ReadOptions::default()).unwrap();
        prop_assert_eq!(array.form(), &form);
        assert_close(&values(&array), &pixels, 1e-7);
        for (name, pixels) in [("o.csv", &pixels[..]), ("o/", &pixels), ("o.png", &pixels[..form.features()])] {
            write(&scratch.path(name), &form, pixels);
            assert_close(&values(&Dataset::read(scratch.path(name), &expecting(&array)).unwrap()), pixels, 1e-6);
        }
    }

    #[test]
    fn idx_reads_plain_or_packed(bytes in vec(2..=255u8, 24), shape in select(vec![[1, 4, 6], [4, 3, 2], [24, 1, 1]])) {
        for file in [idx(&shape, &bytes), gzip(&idx(&shape, &bytes))] {
            let dataset = read("images", file).unwrap();
            prop_assert_eq!((dataset.len(), dataset.values()), (shape[0] as usize, &Values::Bytes(bytes.clone().into())));
        }
    }
}

#[test]
fn long_outputs_do_not_depend_on_how_they_are_pushed() {
    let (scratch, form) = (Scratch::new(), Form::numbered("x", 2));
    let cells: Vec<f64> = (0..80_000).map(|at| 1e9 + f64::from(at) / 4.0).collect();
    write(&scratch.path("once.csv"), &form, &cells);
    let mut writer = Writer::create(&scratch.path("bits.csv"), &form, 40_000).unwrap();
    cells.chunks(14).for_each(|rows| writer.push(rows).unwrap());
    writer.finish().unwrap();
    let text = std::fs::read(scratch.path("bits.csv")).unwrap();
    assert!(text == std::fs::read(scratch.path("once.csv")).unwrap());
    assert!(values(&read("t.csv", text).unwrap()) == cells);
}
