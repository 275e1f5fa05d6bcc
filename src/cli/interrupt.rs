//! Ctrl-C, and every other request to end that can be caught. They end elbo at once and leave no unfinished file,
//! except that work with something to save or finish hears of the first.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::stderr;

pub const STATUS: u8 = 130;
/// Signals this close together count as one: `timeout` sends each both to the process and to its group.
const ECHO: Duration = Duration::from_millis(100);
/// How long work with nothing to save may take to notice. It cannot while a driver compiles.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

static HEARD: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Set only by what a person repeats to insist. A closing terminal and a limit on CPU time repeat by themselves.
static INSISTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static DEFERRED: OnceLock<Deferred> = OnceLock::new();

enum Deferred {
    Briefly,
    /// With the way to tell the user.
    UntilSaved(Box<dyn Fn(&str) + Send + Sync>),
}

pub fn install() -> io::Result<()> {
    listen().and_then(|()| thread::Builder::new().spawn(watch)).map(drop)
}

/// From now on, the first signal makes [`check`] fail, and leaves the work a moment to end by itself.
pub fn defer() {
    DEFERRED.get_or_init(|| Deferred::Briefly);
}

/// The same, for as long as it takes.
pub fn defer_until_saved(tell: impl Fn(&str) + Send + Sync + 'static) {
    DEFERRED.get_or_init(|| Deferred::UntilSaved(Box::new(tell)));
}

pub fn check() -> elbo::Result<()> {
    if !HEARD.load(SeqCst) {
        return Ok(());
    }
    acknowledge();
    Err(elbo::Error::Cancelled)
}

fn acknowledge() {
    static TOLD: AtomicBool = AtomicBool::new(false);
    match DEFERRED.get() {
        _ if TOLD.swap(true, SeqCst) => {}
        Some(Deferred::UntilSaved(tell)) => tell("interrupted; saving the model (Ctrl-C again quits without saving)"),
        _ => stderr::tell("interrupted"),
    }
}

fn watch() {
    while !HEARD.load(SeqCst) {
        thread::sleep(POLL);
    }
    // On a thread of its own, since printing blocks if nobody reads.
    _ = thread::Builder::new().spawn(acknowledge);
    let start = Instant::now();
    thread::sleep(if DEFERRED.get().is_some() { ECHO } else { POLL });
    INSISTED.store(false, SeqCst);
    let may_go_on = |deferred: &Deferred| matches!(deferred, Deferred::UntilSaved(_)) || start.elapsed() < GRACE;
    while DEFERRED.get().is_some_and(may_go_on) && !INSISTED.load(SeqCst) {
        thread::sleep(POLL);
    }
    // An ordinary exit would run the driver's clean-up under its busy threads.
    elbo::data::discard_drafts_and(|| signal_hook::low_level::exit(STATUS.into()))
}

#[cfg(unix)]
fn listen() -> io::Result<()> {
    use signal_hook::consts::signal::*;
    use signal_hook::flag::register;

    for signal in [SIGINT, SIGTERM, SIGQUIT] {
        register(signal, INSISTED.clone())?;
        register(signal, HEARD.clone())?;
    }
    // `nohup` ignores the first, and a profiler handles the last.
    for signal in [SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF] {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads the present one.
        let has_default_action = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL
        };
        if has_default_action {
            register(signal, HEARD.clone())?;
        }
    }
    // With this caught, a write past the limit on files' size is an error like a full disk.
    register(SIGXFSZ, Arc::default()).map(drop)
}

/// The C runtime's signals will not do: once the console is closed, Windows ends the process when the handler returns.
#[cfg(windows)]
fn listen() -> io::Result<()> {
    const CTRL_BREAK_EVENT: u32 = 1;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }

    // Each event gets a new thread, which may wait.
    extern "system" fn handle(event: u32) -> i32 {
        HEARD.store(true, SeqCst);
        if event > CTRL_BREAK_EVENT {
            thread::sleep(Duration::MAX);
        }
        INSISTED.store(true, SeqCst);
        1
    }

    if SetConsoleCtrlHandler(handle, 1) == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
