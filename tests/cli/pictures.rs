//! Pictures of awkward sizes, layouts and ranges.

use elbo::data::{Axes, Form};

use crate::data::{self, ROWS, SIDE};
use crate::maths::mean;
use crate::support::{SMALL, Scratch, assert_all_near, assert_near, figure};

#[test]
fn odd_sides_and_channels_last_come_back_as_they_went_in() {
    let scratch = Scratch::new();
    let form = Form::Pictures { channels: 3, height: 37, width: 53, axes: Axes::ChannelsLast };
    scratch.write_examples("x.npy", &form, &data::blobs(9, [3, 37, 53], 0));
    let lines =
        scratch.lines("train x.npy -o m --conv 4,4 --latent 2 --batch-size 4 --epochs 8 --lr 0.01 --validation 0");
    assert!(figure(&lines[7], "loss") < figure(&lines[0], "loss"));
    scratch.ok("reconstruct m x.npy -o again.npy");
    let again = scratch.dataset("again.npy");
    assert_eq!((again.form(), again.len()), (&form, 9));
}

#[test]
fn a_convolution_backwards_costs_a_small_multiple_of_forwards() {
    for side in [10, 33, 64] {
        let plan = Scratch::new()
            .json(&format!("bench train --shape 3x{side}x{side} --conv 8,8 --batch-size 1 --plan-for nvidia"));
        let tasks = plan["plan"].as_array().unwrap().iter().flat_map(|dispatch| dispatch["tasks"].as_array().unwrap());
        let forwards = tasks.filter(|task| !task["name"].as_str().unwrap().contains(' '));
        assert!(figure(&plan, "flops") <= 4.0 * forwards.map(|task| figure(task, "flops")).sum::<f64>(), "{plan}");
    }
}

#[test]
fn pictures_outside_0_to_1_keep_their_units_and_are_shaded_by_their_range() {
    let (scratch, shape) = (Scratch::new(), [1, SIDE, SIDE]);
    let kelvins: Vec<f64> = data::blobs(ROWS, shape, 0).iter().map(|pixel| 270.0 + 40.0 * pixel).collect();
    scratch.write_examples("x.npy", &data::picture_form(shape), &kelvins);
    scratch.ok(&format!("train x.npy -o m {SMALL} --epochs 20 --lr 0.01"));
    scratch.ok("reconstruct m x.npy -o again.npy");
    let again = scratch.rows("again.npy").concat();
    assert_near(mean(again.iter().copied()), mean(kelvins), 1.0);
    scratch.ok("reconstruct m x.npy -o again/");
    let shades: Vec<f64> = again.iter().map(|kelvin| ((kelvin - 270.0) / 40.0).clamp(0.0, 1.0)).collect();
    assert_all_near(&scratch.rows("again").concat(), &shades, 0.01);

    scratch.write_blobs("unit.npy", ROWS, shape);
    scratch.ok(&format!("train unit.npy -o unit {SMALL} --epochs 0"));
    scratch.fails("eval unit x.npy", 1, &["270 to", "0 to 1"]);
}

#[test]
fn files_arrays_and_folded_rows_of_the_same_pictures_give_the_same_codes() {
    let scratch = Scratch::new();
    scratch.write_photos("photos", ROWS, 0);
    let (pixels, form) = (scratch.rows("photos").concat(), data::picture_form([1, SIDE, SIDE]));
    scratch.write_examples("floats.npy", &form, &pixels);
    scratch.write_examples("rows.csv", &form, &pixels.iter().map(|pixel| (255.0 * pixel).round()).collect::<Vec<_>>());
    scratch.ok(&format!("train rows.csv --image-shape {SIDE}x{SIDE} -o m {SMALL} --epochs 2"));
    let [files, floats, rows] = ["photos", "floats.npy", "rows.csv"].map(|data| {
        scratch.ok(&format!("encode m {data} -o codes.npy"));
        scratch.rows("codes.npy").concat()
    });
    assert_eq!(rows, files);
    assert_all_near(&floats, &files, 1e-5);
    scratch.ok("reconstruct m photos -o again/");
    assert_eq!(scratch.names("again/dogs"), scratch.names("photos/dogs"));

    scratch.write("photos/dogs/broken.png", &scratch.bytes("photos/dogs/001.png")[..40]);
    scratch.fails("encode m photos -o codes.npy", 1, &["broken.png"]);
}
