//! Options that cannot apply, and the data that no option has named.

use crate::{Shell, TINY, kinds};

#[test]
fn an_option_that_cannot_apply_is_refused_by_every_command() {
    let shell = kinds::with_data();
    shell.run(&format!("train places.csv --columns a,b {TINY} --steps 2 --out run"));
    shell.run("reflow run --distill --hidden 8 --steps 2 --out distilled");
    shell.run("reflow run --hidden 8 --steps 2 --out straight");
    shell.run("sample run -n 20 --out rows.npy");
    shell.run("train lines.txt --model mlp --hidden 8 --steps 2 --out lines");
    shell.write("labels.txt", "a\nb\n".repeat(30));
    shell.run("train images.npy --labels labels.txt --hidden 8 --steps 2 --out images");
    shell.write("given.csv", "a\n3\n");
    let study = "compare training --steps 2 --out new";
    for (command, option) in [
        ("train --out new", "--pool 64"),
        ("train --out new --coupling semidiscrete", "--pool 64"),
        ("train --out new --model exact", "--lr 0.1"),
        ("train --out new --model exact", "--steps 5"),
        ("train --out new --model exact", "--batch-size 5"),
        ("train --out new", "--loss-weight plain"),
        ("train --out new", "--token-source mask"),
        ("train --out new", "--header"),
        ("train --out new", "--decimal comma"),
        ("train --out new", "--gap 9"),
        ("train rows.npy --out new", "--no-header"),
        ("train places.csv --out new", "--size 32"),
        ("train places.csv --columns a,b --out new", "--type kind=text"),
        ("train lines.txt --out new", "--dates day-first"),
        ("train --resume --out run", "--pool 64"),
        ("reflow run --out new", "--pool 64"),
        ("reflow run --resume --out straight", "--distill"),
        ("sample run", "--decimal comma"),
        ("sample run --given a=3", "--gap 3"),
        ("sample run --from rows.npy", "--header"),
        ("sample run --given-file given.csv", "--no-header"),
        ("sample run --tolerance 0.1", "--grid uniform"),
        ("sample images --guidance 1", "--guidance-interval 0,0.5"),
        ("sample distilled", "--nfe 8"),
        ("score run rows.npy", "--gap 0"),
        ("score run places.csv", "--labels labels.txt"),
        ("fill run rows.npy", "--decimal comma"),
        ("fill lines lines.txt", "--columns 1"),
        ("fill images images.npy", "--guidance 2"),
        ("eval run", "--columns a,b"),
        ("eval run", "--dates day-first"),
        ("compare solvers run --out new", "--header"),
        (study, "--try nfe=4"),
        (study, "--try solver=rk4"),
        (study, "--try pool=64"),
        (&format!("{study} --try lr=0.1"), "--pool 64"),
        (study, "--tokens words"),
    ] {
        let name =
            if option.starts_with("--try") { option } else { option.split(' ').next().unwrap() };
        shell.fails(&format!("{command} {option}"), 1, &format!("{name} cannot apply"));
        assert!(!shell.path("new").exists());
    }
    // Each of these serves one part of the command.
    shell.run(&format!("{study} --seeds 1 --nfe 2 --pool 512 --try coupling=ot"));
    shell.run("sample run -n 20 --out rows.csv");
    shell.run(&format!(
        "train rows.npy --source rows.csv --decimal point {TINY} --steps 2 --out pair"
    ));
}

#[test]
fn a_recipe_file_is_held_to_the_same_rule_unless_it_records_a_run() {
    let shell = Shell::new();
    shell.write("pool.toml", "pool = 64\n");
    shell.fails("train --recipe pool.toml --out run", 1, "pool.toml: pool cannot apply");
    shell.run("train moons --model exact --out run");
    let printed = shell.run("info run");
    shell.write("record.toml", &printed[printed.find('#').unwrap()..]);
    shell.run("train moons --recipe record.toml --out again");
    shell.write("base.toml", "base = 'plain'\n");
    shell.fails("reflow run --recipe base.toml --out next", 1, "base cannot apply");
}

#[test]
fn a_uniform_grid_makes_an_adaptive_solver_take_fixed_steps() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 2 --out run"));
    let report = shell.json("sample run -n 5 --solver dopri5 --grid uniform --out new.csv");
    assert_eq!(report["grid"], "uniform");
}

#[test]
fn training_on_a_built_in_set_says_its_name() {
    let shell = Shell::new();
    let output = shell.command(&format!("train {TINY} --steps 2 --out run")).output().unwrap();
    for text in [output.stdout, output.stderr] {
        assert!(String::from_utf8(text).unwrap().contains("the built-in set checkerboard"));
    }
    assert_eq!(shell.json("train --resume --out run")["builtin"], "checkerboard");
    let study = shell.run("compare training --steps 2 --seeds 1 --nfe 2 --try lr=0.1 --out study");
    assert!(study.contains("the built-in set checkerboard"));
}
