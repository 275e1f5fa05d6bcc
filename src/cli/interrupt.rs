//! Ctrl-C and SIGTERM. They quit at once, except that work with something to save or tidy hears of the first.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Failure, Result};

pub const STATUS: u8 = 130;

/// Whether the next signal quits. Every signal sets it.
static QUITS: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));

pub fn install() -> Result {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, STATUS.into(), QUITS.clone()).map_err(Failure::Signals)?;
        flag::register(signal, QUITS.clone()).map_err(Failure::Signals)?;
    }
    Ok(())
}

/// While it lives, the first signal only asks to stop.
pub struct Grace(());

impl Grace {
    pub fn begin() -> Self {
        QUITS.store(false, SeqCst);
        Self(())
    }

    /// Fails once a signal has come.
    pub fn check(&self) -> elbo::Result<()> {
        if QUITS.load(SeqCst) { Err(elbo::Error::Cancelled) } else { Ok(()) }
    }
}

impl Drop for Grace {
    fn drop(&mut self) {
        QUITS.store(true, SeqCst);
    }
}
