//! Ctrl-C and SIGTERM. They quit at once, except that work with something to save or tidy hears of the first.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Failure, Result};

pub const STATUS: u8 = 130;
/// Signals this close together count as one: `timeout` sends each both to the process and to its group.
const ECHO: Duration = Duration::from_millis(100);

static NEXT_QUITS: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
static HEARD: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn install() -> Result {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, STATUS.into(), NEXT_QUITS.clone()).map_err(Failure::Signals)?;
        flag::register(signal, HEARD.clone()).map_err(Failure::Signals)?;
    }
    Ok(())
}

/// From now on, the first signal only makes [`check`] fail.
pub fn defer() {
    NEXT_QUITS.store(false, SeqCst);
    thread::spawn(|| {
        while !HEARD.load(SeqCst) {
            thread::sleep(ECHO);
        }
        thread::sleep(ECHO);
        NEXT_QUITS.store(true, SeqCst);
    });
}

pub fn check() -> elbo::Result<()> {
    if HEARD.load(SeqCst) { Err(elbo::Error::Cancelled) } else { Ok(()) }
}
