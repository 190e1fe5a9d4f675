//! Results stay beside the rows of the file that they are for.

use crate::{Shell, TINY};

fn trained(options: &str) -> Shell {
    let shell = Shell::new();
    let line = |row: i32| {
        let x = f64::from(row);
        format!("{:.4},{:.4},k{}\n", x.sin(), x.cos(), row % 2)
    };
    shell.write("a.csv", format!("x,y,kind\n{}", (0..200).map(line).collect::<String>()));
    shell.run(&format!("train a.csv {options} --steps 5 --out run"));
    shell
}

#[test]
fn a_blank_row_scores_nan_in_its_place() {
    let shell = trained(&format!("--condition kind {TINY}"));
    shell.write("whole.csv", "x,y,kind\n0.1,0.2,k0\n0.5,-0.5,k1\n");
    let whole = shell.run("score run whole.csv --nfe 4");
    let [_, first, second] = whole.lines().collect::<Vec<_>>()[..] else { panic!("{whole}") };
    for text in [
        "x,y,kind\n,,\n0.1,0.2,k0\nNA,NA,\n0.5,-0.5,k1\n,,\n",
        "x;y;kind;note\r\n;;;\r\n0,1;0,2;k0;a\r\n;;;b\r\n---;---;---;---\r\n\r\n0,5;-0,5;k1;c\r\n;\r\n",
    ] {
        shell.write("blanks.csv", text);
        let expected = format!("log_density\nNaN\n{first}\nNaN\n{second}\nNaN\n");
        assert_eq!(shell.run("score run blanks.csv --nfe 4"), expected);
    }
    let mean = |file: &str| {
        let report = shell.json(&format!("score run {file} --nfe 4 --force --out scores.npy"));
        report["mean_log_density"].as_f64().unwrap()
    };
    assert_eq!(mean("blanks.csv"), mean("whole.csv"));
    shell.write("gap.csv", "x,y,kind\n,,\n0.1,,k0\n");
    let scores = shell.columns("score run gap.csv").remove(0);
    assert!(scores[0].is_nan() && scores[1].is_finite());
    shell.write("gap.csv", "x,y,kind\n,,\n0.1,0.2,\n");
    shell.fails("score run gap.csv", 1, "row 2 has no value for 'kind'");
}

#[test]
fn an_empty_line_is_a_row_of_a_single_column() {
    let shell = trained(&format!("--columns x {TINY}"));
    for line_end in ["\n", "\r\n", "\r", "\r\r\n"] {
        shell.write("one.csv", "x\n\n0.1\n0.2\n\n\n0.3\n\n".replace('\n', line_end));
        let scores = shell.columns("score run one.csv --nfe 2").remove(0);
        let blanks: Vec<bool> = scores.iter().map(|score| score.is_nan()).collect();
        assert_eq!(blanks, [true, false, false, true, true, false], "{line_end:?}");
        let filled = shell.columns("fill run one.csv").remove(0);
        assert_eq!((filled.len(), [filled[1], filled[2], filled[5]]), (6, [0.1, 0.2, 0.3]));
    }
}

#[test]
fn blank_rows_keep_their_place_among_given_rows_and_starting_points() {
    let shell = trained(&format!("--columns x,y {TINY}"));
    shell.write("given.csv", "x,y\n0.1,\n,\n,0.3\n");
    let samples = shell.columns("sample run --given-file given.csv");
    assert_eq!((samples[0].len(), samples[0][0], samples[1][2]), (3, 0.1, 0.3));
    shell.write("points.csv", "x,y\n0.1,0.2\n,\n0.3,0.4\n");
    shell.fails("sample run --from points.csv", 1, "starting point 2 has a value that is missing");
    shell.write("points.csv", "x,y\n0.1,0.2\n,\n");
    assert_eq!(shell.columns("sample run --from points.csv")[0].len(), 1);

    let shell = trained(&format!("--condition kind {TINY}"));
    shell.write("given.csv", "kind,note\nk0,a\n,\nk1,b\n");
    shell.fails("sample run --given-file given.csv", 1, "row 2 has no value for 'kind'");
    shell.write("given.csv", "kind,note\nk0,a\nk1,b\n,\n");
    assert_eq!(shell.run("sample run --given-file given.csv").lines().count(), 3);
}

#[test]
fn filling_text_keeps_its_blank_lines() {
    let shell = crate::kinds::with_data();
    shell.run("train lines.txt --model mlp --hidden 8 --steps 2 --out run");
    shell.write("holes.txt", "101\n\n11\n");
    assert_eq!(shell.run("fill run holes.txt"), "101\n\n11\n");
}

#[test]
fn an_unseen_category_is_reported_with_its_value_and_row() {
    let expected = "row 3: the model never learnt 'k7' for 'kind'; it knows 'k0','k1'";
    let rows = "x,y,kind\n0.1,0.2,k0\n0.1,0.2,k1\n0.3,0.4,k7\n";
    let shell = trained(&format!("--condition kind {TINY}"));
    shell.write("new.csv", rows);
    for command in ["score run new.csv", "fill run new.csv", "sample run --given-file new.csv"] {
        shell.fails(command, 1, expected);
    }
    let shell = trained("");
    shell.write("new.csv", rows.replace("0.4", ""));
    let output = shell.command("fill run new.csv").output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains(expected));
}
