//! Signals, closed pipes, a full disk, and memory.

use std::io::{BufRead, BufReader, Lines, Write};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use elbo::Training;

use crate::resume::assert_same_run;
use crate::support::{SMALL, Scratch, assert_has, finish, gpu, small};

const ENDLESS: &str = "--epochs 100000000";

/// A command that is killed if the test fails.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        Self(command.stderr(Stdio::piped()).spawn().unwrap())
    }

    /// A training run that has ended its first epoch, and its later lines. If they are not read, it soon waits.
    fn training(scratch: &Scratch, options: &str) -> (Self, Lines<BufReader<ChildStdout>>) {
        Self::training_by(scratch.command(&format!("train t.csv -o m {SMALL} --json {options}")))
    }

    fn training_by(mut command: Command) -> (Self, Lines<BufReader<ChildStdout>>) {
        let mut running = Self::start(command.stdout(Stdio::piped()));
        let mut lines = BufReader::new(running.0.stdout.take().unwrap()).lines();
        lines.next().unwrap().unwrap();
        (running, lines)
    }

    fn signal(&self, name: &str) {
        finish(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.0.id())]), 0);
    }

    /// Waits until something holds, and fails if the command ends before.
    fn until(&mut self, holds: impl Fn() -> bool) {
        while !holds() {
            assert!(self.0.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn status(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }

    fn told(&mut self) -> String {
        std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap()
    }

    /// A command that has written a part of an endless output.
    fn writing(scratch: &Scratch, command: &str) -> Self {
        let mut running = Self::start(&mut scratch.command(command));
        let is_draft =
            |name: &String| name.ends_with(".part") && scratch.path(name).metadata().is_ok_and(|it| it.len() > 1000);
        running.until(|| scratch.names("").iter().any(is_draft));
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Checks that `m`, resumed for two more epochs, is what an unbroken run gives.
fn assert_resumes(scratch: &Scratch) {
    let epochs = scratch.model("m").history().len() + 2;
    scratch.ok(&format!("train t.csv -o m --resume --epochs {epochs}"));
    scratch.ok(&format!("train t.csv -o unbroken {SMALL} --epochs {epochs}"));
    assert_same_run(&scratch.model("m"), &scratch.model("unbroken"));
}

#[test]
fn each_signal_that_ends_a_run_saves_every_epoch_and_exits_130() {
    for signal in ["INT", "TERM", "HUP", "QUIT", "USR1", "ALRM", "XCPU"] {
        let scratch = Scratch::with_table();
        let (mut running, mut lines) = Running::training(&scratch, ENDLESS);
        lines.nth(3).unwrap().unwrap();
        running.signal(signal);
        let epochs = 5 + lines.count();
        assert_eq!((running.status(), scratch.model("m").history().len()), (Some(130), epochs));
        assert_eq!(scratch.names(""), ["m", "t.csv"]);
        assert_has(&running.told(), &["interrupted; saving", "saved m"]);
        if signal == "HUP" {
            assert_resumes(&scratch);
        }
    }
}

#[test]
fn a_run_under_nohup_outlasts_its_terminal() {
    let (scratch, mut command) = (Scratch::with_table(), Command::new("nohup"));
    let train = format!("train t.csv -o m {SMALL} --json --epochs 1000");
    command.current_dir(scratch.path("")).arg(env!("CARGO_BIN_EXE_elbo")).args(train.split(' '));
    let (mut running, lines) = Running::training_by(command);
    running.signal("HUP");
    assert_eq!((lines.count(), running.status()), (999, Some(0)));
}

#[test]
fn a_second_run_cannot_write_the_same_model_under_any_name() {
    let scratch = Scratch::with_table();
    let (mut running, lines) = Running::training(&scratch, ENDLESS);
    std::os::unix::fs::symlink("m", scratch.path("link")).unwrap();
    for output in ["m --force", "./m --resume", "link --force"] {
        scratch.fails(&format!("train t.csv -o {output}"), 1, &["another run is writing it"]);
    }
    let data = scratch.dataset("t.csv");
    let of_library = Training::new(gpu(), &data, small(Some(1))).save_to(scratch.path("m"));
    assert_has(&of_library.run(|_| ControlFlow::Continue(())).unwrap_err().to_string(), &["another run"]);
    scratch.ok(&format!("train t.csv -o other {SMALL} --epochs 1"));
    running.signal("TERM");
    assert_eq!((1 + lines.count(), running.status()), (scratch.model("m").history().len(), Some(130)));
}

#[test]
fn the_next_output_removes_what_a_kill_left_but_not_what_is_being_written() {
    let scratch = Scratch::with_model();
    scratch.write("mine.part", "");
    let hidden = || scratch.names("").into_iter().filter(|name| name.starts_with('.')).count();
    let mut running = Running::writing(&scratch, "sample m -n 1000000000 -o many.csv");
    running.signal("STOP");
    scratch.write(".elbo-folder.part/elbo-000000.png", "");
    scratch.ok("plot loss m -o loss.png");
    assert_eq!(hidden(), 1);
    running.signal("KILL");
    assert_eq!((running.status(), hidden()), (None, 1));
    scratch.ok("plot loss m -o loss.png");
    assert_eq!(scratch.names(""), ["loss.png", "m", "mine.part", "t.csv"]);
}

#[test]
fn a_signal_ends_a_run_that_has_nothing_to_save_whatever_it_waits_for() {
    let scratch = Scratch::new();
    let mut running = Running::start(scratch.command("train /dev/stdin -o m").stdin(Stdio::piped()));
    let _open = running.0.stdin.take();
    running.until(|| scratch.path(".elbo-m.lock").exists());
    running.signal("TERM");
    assert_eq!((running.status(), scratch.names("")), (Some(130), vec![]));
}

#[test]
fn a_second_ctrl_c_ends_a_run_that_is_stuck() {
    let scratch = Scratch::with_table();
    let (mut full, _unread) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 64]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    let mut running = Running::start(scratch.command(&format!("train t.csv -o m {SMALL}")).stdout(OwnedFd::from(full)));
    running.until(|| scratch.path("m").exists());
    while running.0.try_wait().unwrap().is_none() {
        running.signal("INT");
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!((running.status(), scratch.model("m").history().len()), (Some(130), 1));
}

#[test]
fn ctrl_c_leaves_no_unfinished_output() {
    let scratch = Scratch::with_model();
    let mut running = Running::writing(&scratch, "sample m -n 1000000000 -o many.npy");
    running.signal("INT");
    assert_eq!(running.status(), Some(130));
    assert_eq!(scratch.names(""), ["m", "t.csv"]);
}

#[test]
fn after_a_kill_the_file_is_whole() {
    let scratch = Scratch::with_table();
    let (mut running, mut lines) = Running::training(&scratch, ENDLESS);
    lines.nth(20).unwrap().unwrap();
    running.signal("KILL");
    assert_eq!(running.status(), None);
    assert_resumes(&scratch);
    assert_eq!(scratch.names(""), ["m", "t.csv", "unbroken"]);
}

#[test]
fn training_outlasts_a_closed_stdout() {
    let scratch = Scratch::with_table();
    for json in ["", "--json"] {
        let mut command = scratch.command(&format!("train t.csv -o m --force {SMALL} --epochs 5 {json}"));
        finish(command.stdout(std::io::pipe().unwrap().1), 0);
        assert_eq!(scratch.model("m").history().len(), 5);
    }
}

#[test]
fn closed_pipes_are_no_error() {
    let (scratch, closed) = (Scratch::with_model(), || std::io::pipe().unwrap().1);
    for command in ["info m", "devices --json", "completions zsh", "--help", "bench train --plan-for apple"] {
        assert_eq!(finish(scratch.command(command).stdout(closed()), 0).stderr, "");
    }
    finish(scratch.command(&format!("train t.csv -o new {SMALL} --epochs 3")).stderr(closed()), 0);
    assert_eq!(scratch.model("new").history().len(), 3);
    finish(scratch.command("info absent").stderr(closed()), 1);
}

#[test]
fn a_full_disk_leaves_the_old_file() {
    let scratch = Scratch::with_model();
    scratch.write("loss.png", "old");
    // A limit on the size of files fails a write as a full disk does. Drivers keep memory in files, so this
    // command is one that needs no device; it replaces its output just as `train` does.
    let limited = r#"ulimit -f 8; exec "$0" plot loss m -o loss.png"#;
    let mut command = Command::new("sh");
    let printed = finish(command.current_dir(scratch.path("")).args(["-c", limited, env!("CARGO_BIN_EXE_elbo")]), 1);
    assert_has(&printed.stderr, &["error: loss.png: cannot write"]);
    assert_eq!(scratch.text("loss.png"), "old");
    assert_eq!(scratch.names(""), ["loss.png", "m", "t.csv"]);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_stays_flat_over_many_epochs() {
    let scratch = Scratch::with_table();
    let (running, mut lines) = Running::training(&scratch, ENDLESS);
    let mut peak_kib_after = |epochs: usize| {
        lines.nth(epochs).unwrap().unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.0.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    };
    let (early, late) = (peak_kib_after(20), peak_kib_after(2000));
    println!("{early} KiB, then {late} KiB");
    assert!(late < early + 8 * 1024);
}
