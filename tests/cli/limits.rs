//! Devices that are small, plain or lost.

use std::ops::ControlFlow;

use elbo::gpu::{GpuError, Profile};
use elbo::plan::PlanError;
use elbo::{Error, Gpu, Likelihood, ModelKind, Precision, Progress, TrainOptions, Training};

use crate::data;
use crate::support::{Scratch, assert_all_near, assert_has, gpu, small};

const BINDING_BYTES: usize = 256 << 10;

fn cramped() -> Gpu {
    gpu().with_profile(Profile { binding_bytes: BINDING_BYTES, ..gpu().profile().clone() })
}

/// A completion network would not fit such a device.
fn gaussian(epochs: usize) -> TrainOptions {
    TrainOptions { likelihood: Some(Likelihood::Gaussian), ..small(Some(epochs)) }
}

#[test]
fn data_beyond_one_binding_trains_to_the_same_weights() {
    let data = data::dataset(2 * BINDING_BYTES / (4 * data::COLUMNS.len()));
    let options = TrainOptions { model: Some(ModelKind::Cvae), ..gaussian(2) };
    let [resident, streamed] = [gpu(), &cramped()].map(|gpu| elbo::train(gpu, &data, options.clone()).unwrap());
    assert!(resident.weights() == streamed.weights());
    let [resident, streamed] = [gpu(), &cramped()].map(|gpu| resident.on(gpu).encode(&data).unwrap());
    assert_all_near(&streamed, &resident, 1e-5);
}

#[test]
fn a_batch_beyond_the_limits_is_refused_with_one_that_fits() {
    let data = data::dataset(40_000);
    let train = |batch| elbo::train(&cramped(), &data, TrainOptions { batch_size: Some(batch), ..gaussian(1) });
    let error = train(32_768).unwrap_err();
    assert_has(&error.to_string(), &["option `batch_size="]);
    let Error::Plan(PlanError::BatchTooLarge { fitting_batch, .. }) = error else { panic!("{error}") };
    assert_eq!(train(fitting_batch).unwrap().history().len(), 1);
}

#[test]
fn f16_without_matrix_units_is_a_clear_error() {
    let plain = gpu().with_profile(Profile { matrix_units: None, ..gpu().profile().clone() });
    let options = TrainOptions { precision: Some(Precision::F16), ..small(Some(1)) };
    assert_has(&elbo::train(&plain, &data::dataset(64), options).unwrap_err().to_string(), &["option `precision=f32`"]);
}

#[test]
fn a_lost_device_gives_an_error_and_no_false_figure_and_leaves_the_checkpoint() {
    let (scratch, data) = (Scratch::new(), data::dataset(data::ROWS));
    let unbroken = elbo::train(gpu(), &data, small(Some(5))).unwrap();
    for within_an_epoch in [false, true] {
        let doomed = Gpu::best().unwrap();
        let outcome = Training::new(&doomed, &data, small(Some(5))).save_to(scratch.path("m")).run(|progress| {
            match progress {
                Progress::Steps { epoch: 3, .. } if within_an_epoch => doomed.destroy(),
                Progress::Epoch { figures, .. } => {
                    assert!(figures.epoch <= 2 && figures == unbroken.history()[figures.epoch - 1]);
                    if figures.epoch == 2 && !within_an_epoch {
                        doomed.destroy();
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        assert!(matches!(outcome, Err(Error::Gpu(GpuError::Lost { .. }))), "{:?}", outcome.err());
        assert!(matches!(unbroken.on(&doomed).score(&data), Err(Error::Gpu(GpuError::Lost { .. }))));
        let resumed = Training::new(gpu(), &data, small(Some(5))).resume(scratch.model("m"));
        assert!(resumed.run(|_| ControlFlow::Continue(())).unwrap().model == unbroken);
    }
}
