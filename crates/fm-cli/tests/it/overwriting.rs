//! Nothing is lost to `--force`, or to a file that cannot be replaced.

use std::fs;

use crate::{Shell, TINY, kinds};

#[test]
fn a_forced_run_that_fails_leaves_the_old_one_as_it_was() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    shell.run(&format!("train moons {TINY} --steps 5 --out first"));
    let before = shell.files("run");
    for (command, expected) in [
        (format!("train {TINY} --lr 1e30"), "diverged at step 2"),
        (format!("train {TINY} --lr 1e30 --steps 1"), "is not finite"),
        ("reflow first --lr 1e30 --steps 9".into(), "diverged"),
    ] {
        shell.fails(&format!("{command} --force --out run"), 1, expected);
        assert!(shell.files("run") == before, "{command}");
    }
}

#[test]
fn a_forced_run_leaves_no_file_of_the_old_one() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    shell.write("run/report.html", "of the old run");
    shell.run("train moons --model exact --force --out run");
    shell.run("train moons --model exact --out fresh");
    assert!(shell.files("run") == shell.files("fresh"));
}

#[test]
fn a_replacement_that_was_cut_off_at_any_point_is_the_new_run() {
    let shell = Shell::new();
    let order = ["spec.json", "checkpoint.safetensors", "weights.safetensors"];
    shell.run(&format!("train moons {TINY} --steps 7 --out new"));
    for moved in 0..=order.len() {
        shell.run(&format!("train {TINY} --steps 5 --force --out run"));
        fs::create_dir(shell.path("run/.fm-next")).unwrap();
        for (index, name) in order.iter().enumerate() {
            let folder = if index < moved { "run" } else { "run/.fm-next" };
            shell.write(&format!("{folder}/{name}"), shell.read(&format!("new/{name}")));
        }
        assert_eq!(shell.run("sample run -n 3"), shell.run("sample new -n 3"));
        assert_eq!(shell.json("train --resume --out run")["resumed_from"], 7);
        assert!(!shell.path("run/.fm-next").exists());
    }
}

/// No system replaces a folder by a file, as Windows replaces no file that a viewer has open.
#[test]
fn a_file_that_cannot_be_replaced_does_not_end_training() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 9 --out whole"));
    shell.run(&format!("train moons {TINY} --steps 1 --out run"));
    let blocked = ["run/samples.png", "run/weights.safetensors"].map(|name| shell.path(name));
    for path in &blocked {
        fs::remove_file(path).unwrap();
        fs::create_dir(path).unwrap();
    }
    let output =
        shell.command(&format!("train {TINY} --steps 5 --force --out run")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && message.contains("samples.png waits"), "{message}");
    assert_eq!(shell.json("train --steps 9 --resume --out run")["resumed_from"], 5);
    assert_eq!(shell.run("sample run -n 3"), shell.run("sample whole -n 3"));
    blocked.iter().for_each(|path| fs::remove_dir(path).unwrap());
    shell.run("train --resume --out run");
    assert_eq!(shell.read("run/weights.safetensors"), shell.read("whole/weights.safetensors"));
    assert!(!shell.path("run/.fm-next").exists());
}

#[test]
fn no_command_overwrites_its_input() {
    let shell = kinds::with_data();
    shell.run(&format!("train places.csv --columns a,b {TINY} --steps 2 --out run"));
    shell.run("train images.npy --hidden 8 --steps 2 --out images");
    shell.run("sample images -n 2 --out pictures");
    shell.run("sample run -n 30 --out compare.csv");
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut cases = vec![
        ("score run compare.csv --out compare.csv", "compare.csv"),
        ("fill run compare.csv --out run/../compare.csv", "compare.csv"),
        ("sample run --from compare.csv --out ./compare.csv", "compare.csv"),
        ("sample run --given-file compare.csv --out compare.csv", "compare.csv"),
        ("sample run --out places.csv", "places.csv"),
        ("fill images pictures --out pictures/000001.png", "pictures/000001.png"),
        ("compare solvers run compare.csv --out .", "compare.csv"),
        ("compare training compare.csv --out .", "compare.csv"),
        ("train run/preview.csv --out run", "run/preview.csv"),
        ("train moons --source run/preview.csv --out run", "run/preview.csv"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("compare.csv", shell.path("link.csv")).unwrap();
        cases.push(("score run compare.csv --out link.csv", "compare.csv"));
        cases.push(("score run link.csv --out compare.csv", "compare.csv"));
    }
    for (command, input) in cases {
        let before = shell.read(input);
        shell.fails(&format!("{command} --force"), 1, "this is an input");
        assert!(shell.read(input) == before, "{command}");
    }
}
