//! A table's rules hold in all that the command writes.

use fm_core::Key;
use rand::RngExt;

use crate::Shell;

const HEADER: &str = "city,land,qty,price,net,tax,gross,paid,tip\n";

/// Orders with a product, a rate, a sum, a city that decides its land, and no tip with cash.
pub fn orders(rows: usize) -> String {
    let mut rng = Key::new(5).rng();
    let line = |_| {
        let city = rng.random_range(0..6);
        let qty = rng.random_range(1..6u32);
        let price = rng.random_range(100..4000u32) + 1000 * city;
        let net = qty * price;
        let tax = (19 * net + 50) / 100;
        let is_cash = rng.random_bool(0.4);
        let tip = if is_cash { 0 } else { rng.random_range(1..900) };
        let [price, net, tax, gross, tip] =
            [price, net, tax, net + tax, tip].map(|cents| f64::from(cents) / 100.0);
        let paid = if is_cash { "cash" } else { "card" };
        format!(
            "c{city},l{},{qty},{price:.2},{net:.2},{tax:.2},{gross:.2},{paid},{tip:.2}\n",
            city / 2
        )
    };
    HEADER.to_owned() + &(0..rows).map(line).collect::<String>()
}

fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

fn obeys(row: &[&str]) -> bool {
    let [qty, price, net, tax, gross, tip] =
        [2, 3, 4, 5, 6, 8].map(|column| row[column].parse::<f64>().unwrap());
    row[1] == format!("l{}", row[0][1..].parse::<u8>().unwrap() / 2)
        && (qty * price - net).abs() < 0.001
        && (0.19 * net - tax).abs() < 0.00501
        && (net + tax - gross).abs() < 0.001
        && (row[7] == "card" || tip == 0.0)
}

fn trained(options: &str) -> Shell {
    let shell = Shell::new();
    shell.write("orders.csv", orders(1200));
    shell.run(&format!("train orders.csv --recipe quick --out run {options}"));
    shell
}

#[test]
fn rules_hold_in_samples_given_cells_filters_and_fills_however_weak_the_model() {
    for options in ["", "--steps 1"] {
        let shell = trained(options);
        assert!(shell.run("info run").contains("  gross = net + tax\n"));
        for (more, column, value) in [
            (&[][..], 0, None),
            (&["--given", "land=l1"], 1, Some("l1")),
            (&["--given", "gross=71.40"], 6, Some("71.40")),
            (&["--given", "tip=0"], 8, Some("0.00")),
            (&["--where", "gross > 300 and paid = 'cash'"], 7, Some("cash")),
        ] {
            let (text, message, _) = shell.with("sample run -n 400", more);
            let rows = rows(&text);
            assert_eq!(rows.len(), 400, "{more:?}: {message}");
            assert!(
                rows.iter().all(|row| obeys(row) && value.is_none_or(|value| row[column] == value)),
                "{more:?}"
            );
        }

        let mut rng = Key::new(0).rng();
        let real = orders(400);
        let holed = rows(&real).into_iter().map(|row| {
            row.into_iter()
                .map(|cell| if rng.random_bool(0.3) { "" } else { cell })
                .collect::<Vec<_>>()
        });
        let holed: Vec<Vec<&str>> = holed.collect();
        shell.write(
            "holed.csv",
            HEADER.to_owned() + &holed.iter().map(|row| row.join(",") + "\n").collect::<String>(),
        );
        for options in ["", "--average --draws 4"] {
            let text = shell.run(&format!("fill run holed.csv {options}"));
            for (filled, holed) in rows(&text).iter().zip(&holed) {
                assert!(obeys(filled), "{holed:?} became {filled:?}");
                assert!(filled.iter().zip(holed).all(|(new, old)| old.is_empty() || new == old));
            }
        }
    }
}

#[test]
fn contradictions_are_refused_by_name() {
    let shell = trained("--steps 20");
    shell.write("asked.csv", "city,land\nc0,l0\nc5,l0\n");
    for (more, cause) in [
        (
            ["--given", "city=c0,land=l2"],
            "city=c0 with land=l2 would break the rule: city decides land",
        ),
        (["--given", "paid=cash,tip=2"], "if paid = 'cash' then tip = 0"),
        (["--given", "net=100,gross=200"], "tax = net * 0.19"),
        (["--given-file", "asked.csv"], "row 2: city=c5 with land=l0"),
        (["--where", "paid = 'cash' and tip > 1"], "if paid = 'cash' then tip = 0"),
        (["--where", "qty > 3 and qty < 2"], "contradicts itself"),
        (["--where", "price > 1e6"], "'price' would be far outside its range"),
    ] {
        let (text, message, is_done) = shell.with("sample run", &more);
        assert!(!is_done && text.is_empty() && message.contains(cause), "{more:?}: {message}");
    }
}

#[test]
fn a_given_rule_holds_without_the_search_and_is_checked_against_the_data() {
    let shell = Shell::new();
    shell.write("orders.csv", orders(300) + "c0,l0,1,5.00,5.00,0.95,9.99,card,1.00\n");
    let train = "train orders.csv --steps 20 --no-rules --force --out run --rule";
    let (_, message, _) = shell.with(train, &["net + tax = gross"]);
    assert!(
        message.contains("  net + tax = gross (given; broken by 1 row of the data)"),
        "{message}"
    );
    assert_eq!(shell.json("info run")["rules"], serde_json::json!(["net + tax = gross"]));
    let text = shell.run("sample run -n 300");
    let cell = |row: &[&str], column: usize| row[column].parse::<f64>().unwrap();
    assert!(
        rows(&text).iter().all(|row| (cell(row, 4) + cell(row, 5) - cell(row, 6)).abs() < 0.001)
    );
    assert!(!rows(&text).iter().all(|row| obeys(row)));
    assert!(shell.with(train, &["tip > 1"]).1.contains("rows break this rule"));
    assert!(
        shell
            .with("train moons --out other --geometry torus --rule", &["x > 0"])
            .1
            .contains("--rule cannot apply")
    );
}

#[test]
fn a_fill_leaves_what_a_rule_keeps_missing() {
    let shell = Shell::new();
    let line = |row: usize| {
        if row.is_multiple_of(3) {
            format!("student,,{row}.5\n")
        } else {
            format!("worker,{}.25,{row}.5\n", 2000 + row * 37 % 900)
        }
    };
    shell.write("a.csv", format!("status,wage,x\n{}", (0..300).map(line).collect::<String>()));
    shell.run("train a.csv --steps 30 --out run");
    shell.write(
        "b.csv",
        format!("status,wage,x\n{}", "student,,1\nworker,,2\n,,3\n,2500,4\n".repeat(20)),
    );
    let text = shell.run("fill run b.csv");
    assert!(rows(&text).iter().all(|row| (row[0] == "student") == row[1].is_empty()), "{text}");
}

#[test]
fn any_table_is_scored_and_its_odd_cells_are_named() {
    let shell = trained("");
    let odd = "c0,l0,2,15.00,30.00,5.70,35.70,card,3.00\n\
               c0,l2,2,15.00,30.00,5.70,35.70,card,3.00\n\
               c0,l0,2,85.00,170.00,32.30,202.30,card,3.00\n\
               c0,l0,2,15.00,30.00,5.70,35.70,cheque,3.00\n\
               c0,l0,2,15.00,30.00,5.70,35.70,card,\n\
               ,,,,,,,,\n";
    shell.write("odd.csv", HEADER.to_owned() + odd);
    let text = shell.run("score run odd.csv");
    let rows = rows(&text);
    let score = |row: usize| rows[row][0].parse::<f64>().unwrap();
    assert!(
        text.starts_with("log_density,odd_cells\n") && rows[0][1].is_empty() && score(5).is_nan(),
        "{text}"
    );
    for (row, column) in [(1, "land"), (2, "price"), (3, "paid"), (4, "tip")] {
        assert!(
            score(row).is_finite() && score(row) < score(0) - 1.0 && rows[row][1].contains(column),
            "{text}"
        );
    }
    shell.fails("score run odd.csv --probes 3", 1, "--probes cannot apply");
}
