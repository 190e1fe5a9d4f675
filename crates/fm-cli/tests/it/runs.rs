use std::process::Stdio;
use std::time::Duration;

use crate::{Shell, TINY};

#[test]
fn nothing_is_overwritten_unasked() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    let weights = shell.read("run/weights.safetensors");
    shell.write("run/mine.csv", "precious");
    shell.fails(&format!("train {TINY} --steps 6 --out run"), 1, "--force");
    shell.fails("train missing.csv --out run --force", 1, "missing.csv");
    shell.fails(
        "train --coupling sinkhorn --bridge 0.001 --out run --force",
        1,
        "did not converge",
    );
    shell.fails("sample run --out run/mine.csv", 1, "--force");
    shell.fails("train --out . --force", 1, "not a run folder");
    assert_eq!(shell.read("run/weights.safetensors"), weights);
    shell.run(&format!("train {TINY} --steps 6 --out run --force"));
    assert_ne!(shell.read("run/weights.safetensors"), weights);
    assert_eq!(shell.read("run/mine.csv"), b"precious");
    shell.run("sample run -n 3 --out run/mine.csv --force");
    assert!(shell.read("run/mine.csv").starts_with(b"x,y\n"));
}

#[test]
fn resuming_gives_the_weights_of_an_unbroken_run() {
    let shell = Shell::new();
    shell.run(&format!("train moons {TINY} --seed 3 --steps 60 --out whole"));
    assert_eq!(
        shell.json(&format!("train moons {TINY} --seed 3 --steps 25 --out parts --resume"))["resumed_from"],
        0
    );
    shell.fails("train --out parts --resume --lr 0.1", 1, "trained with lr = 0.001, not 0.1");
    shell.fails("train spirals --out parts --resume", 1, "other data");
    assert_eq!(shell.json("train --out parts --resume --steps 60")["resumed_from"], 25);
    assert_eq!(shell.read("parts/weights.safetensors"), shell.read("whole/weights.safetensors"));
}

#[test]
fn a_killed_run_holds_its_folder_until_it_dies_and_then_resumes() {
    let shell = Shell::new();
    let mut child = shell
        .command(&format!("train {TINY} --minutes 0.1 --threads 1 --out run"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !shell.path("run/spec.json").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    shell.fails("train --steps 1 --out run --force", 1, "another process");
    while !shell.path("run/weights.safetensors").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(shell.columns("sample run -n 3")[0].len(), 3);
    let report = shell.json("train --out run --resume");
    assert!(report["resumed_from"].as_u64() > Some(0) && report["finished"] == true);
}

#[test]
fn divergence_names_its_step() {
    let shell = Shell::new();
    shell.fails(&format!("train {TINY} --lr 1e30 --out run"), 1, "diverged at step 2");
    shell.fails("sample run", 1, "no weights yet");
}

#[test]
fn altered_and_newer_runs_are_refused() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    let spec = String::from_utf8(shell.read("run/spec.json")).unwrap();
    for (altered, expected) in [
        (spec.replace("\"linear\"", "\"trig\""), "was altered"),
        (spec.replace("\"fm_format\": 2", "\"fm_format\": 99"), "upgrade fm"),
        (spec[..50].to_owned(), "damaged"),
    ] {
        shell.write("run/spec.json", altered);
        shell.fails("sample run", 1, expected);
    }
}

#[test]
fn torn_and_swapped_files_are_refused_by_name() {
    let shell = Shell::new();
    shell.run(&format!("train moons {TINY} --steps 5 --out run"));
    shell.run(&format!("train spirals {TINY} --steps 5 --out other"));
    for (name, command, swapped) in [
        ("weights.safetensors", "sample run", "is from another run"),
        ("checkpoint.safetensors", "train --resume --out run", "belongs to another run"),
    ] {
        let path = format!("run/{name}");
        let whole = shell.read(&format!("run/{name}"));
        let mut flipped = whole.clone();
        flipped[whole.len() - 9] ^= 1;
        for (bytes, expected) in [
            (whole[..whole.len() / 2].to_vec(), format!("{name}: the file is damaged")),
            (flipped, format!("{name}: the file is damaged")),
            (shell.read(&format!("other/{name}")), swapped.into()),
        ] {
            shell.write(&path, bytes);
            shell.fails(command, 1, &expected);
        }
        shell.write(&path, whole);
    }
}

#[test]
fn a_misspelt_key_gets_a_suggestion_before_the_data_is_read() {
    let shell = Shell::new();
    for (text, expected) in [("bach_size = 3", "'batch_size'"), ("bse = \"quick\"", "'base'")] {
        shell.write("recipe.toml", text);
        shell.fails("train missing.csv --recipe recipe.toml --out run", 1, expected);
    }
}

#[test]
fn completions_name_the_commands_and_their_options() {
    let script = Shell::new().run("completions bash");
    assert!(script.contains("reflow") && script.contains("--batch-size"));
}
