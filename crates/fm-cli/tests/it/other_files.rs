//! Files that go with a trained run: which columns they stand for, and how they are spelled.

use crate::{Shell, TINY};

fn shell_with(name: &str, header: &str, line: impl Fn(f64) -> String) -> Shell {
    let shell = Shell::new();
    let lines: String = (0..200).map(|row| line(f64::from(row)) + "\n").collect();
    shell.write(name, format!("{header}{lines}"));
    shell
}

#[test]
fn columns_reach_their_places() {
    let line = |row: f64| format!("{:.4},{:.4}", row.sin(), 100.0 + row.cos());
    let shell = shell_with("a.csv", "x,y\n", line);
    shell.run(&format!("train a.csv {TINY} --steps 5 --out run"));
    for (name, text) in [("xy", "x,y\n0,100"), ("yx", "y,x\n100,0"), ("ba", "b,a\n100,0")] {
        shell.write(&format!("{name}.csv"), text);
    }
    let expected = shell.run("score run xy.csv");
    for file in ["yx.csv", "yx.csv --columns x,y", "yx.csv --columns y,x", "ba.csv --columns a,b"] {
        assert_eq!(shell.run(&format!("score run {file}")), expected, "{file}");
    }
    shell.fails("score run xy.csv --condition x", 1, "settled in training");

    let shell = shell_with("bare.csv", "", line);
    shell.run(&format!("train bare.csv --columns 2,1 {TINY} --steps 5 --out run"));
    shell.fails("score run bare.csv", 1, "--columns 2,1 if this file is like the training file");
    shell.write("xy.csv", "0.5,100");
    shell.write("yx.csv", "100,0.5");
    assert_eq!(
        shell.run("score run xy.csv --columns 2,1"),
        shell.run("score run yx.csv --columns 1-2")
    );
}

#[test]
fn a_given_file_fixes_columns_beside_the_conditions() {
    let line = |row: f64| format!("{:.4},{:.4},{}", row.sin(), row.cos(), row % 2.0);
    let shell = shell_with("a.csv", "x,y,class\n", line);
    shell.run(&format!("train a.csv --condition class {TINY} --steps 5 --out run"));
    shell.write("some.csv", "note,class,y\na,1,0.25\nb,0,-0.5\n");
    assert_eq!(shell.columns("sample run --given-file some.csv")[1..], [[0.25, -0.5], [1.0, 0.0]]);
    shell.write("noted.csv", "note,class\n\"1,250\",1\n\"2,500\",0\n");
    assert_eq!(shell.columns("sample run --given-file noted.csv")[2], [1.0, 0.0]);
    shell.write("all.csv", "x,y,class\n0.5,0.25,1\n");
    let sample = shell.columns("sample run --given-file all.csv");
    assert!(sample[1] != [0.25] && sample[2] == [1.0]);
}

#[test]
fn a_run_remembers_its_decimal_mark() {
    let shell =
        shell_with("a.csv", "x;y\n", |row| format!("1,{};2,{}", 100.0 + row, 900.0 - 3.0 * row));
    shell.run(&format!("train a.csv --decimal comma {TINY} --steps 5 --out run"));
    assert!(shell.run("fill run a.csv").starts_with("x,y\n1.100,2.900\n"));
    shell.write("given.csv", "y\n\"2,500\"\n");
    assert_eq!(shell.columns("sample run --given-file given.csv")[1], [2.5]);
    assert_eq!(shell.columns("sample run --given-file given.csv --decimal point")[1], [2500.0]);
    shell.fails("sample run --given y=2,500", 1, "2500 or 2.5");
}

#[test]
fn huge_whole_numbers_stay_whole() {
    let line = |row: f64| format!("{:.0},{}", 1.21f64.powf(row).round(), row % 3.0);
    let shell = shell_with("a.csv", "size,class\n", line);
    shell.run("train a.csv --type size=integer --steps 5 --out run");
    assert!(shell.columns("sample run")[0].iter().all(|size| size.fract() == 0.0));
}

#[test]
fn an_unknown_word_in_a_given_file_is_named() {
    let shell = shell_with("a.csv", "x,kind\n", |row| format!("{:.4},k{}", row.sin(), row % 2.0));
    shell.write("given.csv", "kind\nk1\nk7\n");
    for options in ["", "--condition kind"] {
        shell.run(&format!("train a.csv {options} --steps 5 --force --out run"));
        shell.fails("sample run --given-file given.csv", 1, "never learnt 'k7' for 'kind'");
    }
}
