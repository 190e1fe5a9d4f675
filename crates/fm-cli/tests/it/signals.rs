//! Ctrl-C, SIGTERM and SIGHUP.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::faults::{assert_refused, send, started};
use crate::{Shell, TINY, kinds};

const ALL: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];

fn has_partial(shell: &Shell, folder: &str) -> bool {
    let mut entries = shell.path(folder).read_dir().unwrap();
    entries.any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with(".fm-"))
}

fn wait_until(child: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_signal_leaves_a_model_and_says_how_to_go_on_even_if_it_comes_twice() {
    for signal in ALL {
        let shell = Shell::new();
        let child = started(&shell, &format!("train {TINY} --minutes 5 --out run"));
        send(&child, signal);
        std::thread::sleep(Duration::from_micros(200));
        send(&child, signal);
        assert_refused(&child.wait_with_output().unwrap(), "`fm train --resume --out run` goes on");
        assert!(!has_partial(&shell, "run"));
        assert_eq!(shell.columns("sample run -n 3")[0].len(), 3);
    }
}

#[test]
fn a_signal_leaves_no_partial_file_and_spares_the_old_one() {
    let shell = kinds::with_data();
    shell.run(&format!("train {TINY} --steps 2 --out run"));
    shell.run("train images.npy --hidden 8 --steps 2 --out images");
    shell.write("old.csv", "precious");
    for signal in ALL {
        for arguments in ["run --force --out old.csv", "images --nfe 1 --out pictures"] {
            let mut command = shell.command(&format!("sample {arguments} -n 100000000"));
            let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
            wait_until(&mut child, || has_partial(&shell, ""));
            send(&child, signal);
            assert_refused(&child.wait_with_output().unwrap(), "interrupted");
            assert!(!has_partial(&shell, "") && !shell.path("pictures").exists());
            assert_eq!(shell.read("old.csv"), b"precious");
        }
    }
}

#[test]
fn under_nohup_training_outlives_its_terminal() {
    let shell = Shell::new();
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_fm")).current_dir(shell.path(""));
    command.args(format!("train {TINY} --minutes 0.02 --out run").split(' '));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(&mut child, || shell.path("run/spec.json").exists());
    send(&child, Signal::SIGHUP);
    assert!(child.wait().unwrap().success());
}
