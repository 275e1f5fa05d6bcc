//! The device really runs out of memory. That takes a limit on the whole process, so this test has one to itself.
#![cfg(target_os = "linux")]

use elbo::gpu::{DeviceKind, GpuError};
use elbo::{Dataset, Error, Gpu, TrainOptions};

const ROWS: usize = 1 << 15;
/// A batch of all the rows takes some 650 MiB.
const ROOM: u64 = 580 << 20;

/// Lets the process map only so many more bytes.
fn limit_address_space(more: u64) {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = statm.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: neither call has preconditions, and the limit outlives its call.
    let failed = unsafe {
        let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + more;
        libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY })
    };
    assert_eq!(failed, 0);
}

#[test]
fn running_out_names_a_batch_that_fits_and_leaves_the_device_usable() {
    let gpu = Gpu::best().unwrap();
    if gpu.info().kind != DeviceKind::Software {
        return eprintln!("skipped: only a software driver takes its memory from the process");
    }
    let data = Dataset::table(&Vec::from_iter((0..2 * ROWS).map(|at| (at as f32).sin())), 2).unwrap();
    let train = |batch| {
        let (hidden, batch_size) = (Some(vec![900]), Some(batch));
        let options = TrainOptions { hidden, batch_size, epochs: Some(1), validation: Some(0.0), ..Default::default() };
        elbo::train(&gpu, &data, options)
    };
    let before = train(256).unwrap();

    limit_address_space(ROOM);
    let error = train(ROWS).unwrap_err();
    let Error::Gpu(GpuError::OutOfMemory { fitting_batch: Some(batch), .. }) = error else { panic!("{error}") };
    let message = error.to_string();
    assert!(message.contains("ran out of memory") && message.contains(&format!("`batch_size={batch}`")), "{message}");
    assert!((ROWS / 8..ROWS).contains(&batch), "{message}");
    assert!(train(batch).unwrap().history()[0].loss.is_finite());
    assert!(train(256).unwrap() == before, "the device gives other results than before");
}
