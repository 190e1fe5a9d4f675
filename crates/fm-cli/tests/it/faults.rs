//! Signals, full disks, closed pipes and too little memory.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use fm_core::Key;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::RngExt;

use crate::{Shell, TINY, kinds};

/// A command that has said its first line, and so has started to train.
pub fn started(shell: &Shell, arguments: &str) -> Child {
    let mut child =
        shell.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(!line.starts_with("error"), "{line}");
    child
}

pub fn send(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

/// `fm` after a line of shell that limits it.
fn limited(shell: &Shell, limit: &str, arguments: &str) -> Output {
    let script = format!("{limit}; exec \"$0\" {arguments}");
    Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_fm")])
        .current_dir(shell.path(""))
        .output()
        .unwrap()
}

#[track_caller]
pub fn assert_refused(output: &Output, expected: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && message.contains(expected),
        "{}: {message}",
        output.status
    );
}

#[test]
fn a_hundred_kills_leave_the_weights_of_an_unbroken_run() {
    let shell = kinds::with_data();
    let mut rng = Key::new(0).rng();
    shell.write("small.toml", "waves = 16\nhidden = [24, 24]\nsteps = 600\nbatch_size = 64\n");
    let mut resumed = 0;
    for options in ["places.csv", "places.csv --columns a,b --coupling ot --pool 128"] {
        let train = format!("train {options} --recipe small.toml --threads 2");
        shell.run(&format!("{train} --force --out whole"));
        for round in 0..5 {
            let resume = format!("{train} --resume --out run-{round}");
            for _ in 0..10 {
                let mut child = started(&shell, &resume);
                std::thread::sleep(Duration::from_micros(rng.random_range(0..15_000)));
                // Ctrl-C starts a checkpoint, so the kill falls before, in or after its writes.
                send(&child, Signal::SIGINT);
                std::thread::sleep(Duration::from_micros(1 << rng.random_range(6..16)));
                child.kill().unwrap();
                child.wait().unwrap();
            }
            resumed += shell.json(&resume)["resumed_from"].as_u64().unwrap();
            let [found, expected] = [&format!("run-{round}"), "whole"].map(|run| {
                // The checkpoint holds the time taken.
                Vec::from_iter(
                    shell.files(run).into_iter().filter(|file| !file.0.starts_with("check")),
                )
            });
            assert!(found == expected, "{options}, round {round}");
            std::fs::remove_dir_all(shell.path(&format!("run-{round}"))).unwrap();
        }
    }
    assert!(resumed > 0, "no checkpoint was ever finished");
}

#[test]
fn a_full_disk_is_named_and_harms_nothing() {
    let shell = Shell::new();
    let full = "trap '' XFSZ; ulimit -f";
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    shell.write("run/new.csv", "precious");
    let before = shell.files("run");
    for (blocks, arguments, file) in [
        (0, "train --steps 5 --out run --force", "spec.json"),
        (8, "train --steps 9 --out run --resume", "checkpoint.safetensors"),
        (8, "sample run --out run/new.csv --force", "new.csv"),
    ] {
        assert_refused(&limited(&shell, &format!("{full} {blocks}"), arguments), file);
        // Resuming has raised the steps in the spec.
        let mut pairs = shell.files("run").into_iter().zip(&before);
        assert!(pairs.all(|(now, then)| now == *then || now.0 == "spec.json"), "{arguments}");
    }
    assert_eq!(shell.json("train --out run --resume")["resumed_from"], 5);
}

#[test]
fn a_closed_pipe_ends_the_work_quietly() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    let mut command = shell.command("sample run -n 1000000000 --nfe 1");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn places_that_take_no_data_are_named() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    assert_refused(&limited(&shell, "exec >/dev/full", "sample run"), "standard output: No space");
    // Unlike a folder without permissions, this one refuses root too.
    for arguments in [
        "train --out /proc/run",
        "sample run --out /proc/new.csv",
        "compare training --out /proc/study",
    ] {
        shell.fails(arguments, 1, "nothing can be written here");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn sizes_past_a_limit_are_refused_under_a_cap_on_memory_and_time() {
    let shell = Shell::new();
    shell.write("rows.idx", [0x0802u32, u32::MAX, 2].map(u32::to_be_bytes).concat());
    shell.write("short.idx", [0x0802u32, 90_000_000, 5].map(u32::to_be_bytes).concat());
    shell.write("header.npy", b"\x93NUMPY\x02\0\xf0\xff\xff\xff{}");
    shell.write("wide.csv", ("1,".repeat(70_000) + "1\n").repeat(2));
    shell.write("long.txt", "a".repeat(300));
    for (arguments, expected) in [
        ("rows.idx", "rows, which is the limit"),
        ("short.idx", "cut short"),
        ("header.npy", "cut short"),
        ("wide.csv", "the limit is 65536"),
        ("long.txt", "the limit is 256"),
        ("--hidden 100000,100000", "lower --hidden"),
        ("--batch-size 99999999999", "lower --batch-size"),
        ("--coupling ot --pool 1000000", "lower --pool"),
        // Within the limits, and too much for the cap.
        ("--hidden 8000,8000,8000 --batch-size 16", "memory"),
    ] {
        let train = format!("train {arguments} --backend flex --threads 2 --force --out run");
        assert_refused(&limited(&shell, "ulimit -v 700000; ulimit -t 20", &train), expected);
    }
}

/// Slurm and systemd limit a control group below the root. Here files in a private mount namespace
/// stand in for one.
#[cfg(target_os = "linux")]
#[test]
fn the_memory_limit_of_a_job_counts() {
    use std::io::Write;

    let shell = Shell::new();
    std::fs::create_dir_all(shell.path("groups/job/step")).unwrap();
    shell.write("own", "0::/job/step\n");
    for (group, limit) in [("job", "200000000"), ("job/step", "max")] {
        shell.write(&format!("groups/{group}/memory.max"), limit);
        shell.write(&format!("groups/{group}/memory.current"), "0");
        shell.write(&format!("groups/{group}/memory.stat"), "anon 0");
    }
    let inside = |command: &str| {
        let mounts = "mount --bind groups /sys/fs/cgroup && mount --bind own /proc/$$/cgroup";
        let script = format!("{mounts} && exec {command}");
        let arguments =
            ["--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_fm")];
        Command::new("unshare").args(arguments).current_dir(shell.path("")).output()
    };
    if !inside("true").is_ok_and(|output| output.status.success()) {
        writeln!(std::io::stderr(), "SKIPPED a test of memory limits: it needs `unshare`").ok();
        return;
    }
    let output = inside("\"$0\" train --hidden 3000,3000 --batch-size 4 --steps 1 --out run");
    assert_refused(&output.unwrap(), "there are 0.2 GB");
}
