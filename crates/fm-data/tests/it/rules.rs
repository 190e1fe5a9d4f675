use fm_core::{Distribution, Key, Rng, StandardNormal};
use fm_data::{Codec, Filter, ReadOptions, RuleOptions, Table};
use rand::RngExt;

use crate::load;

fn table(header: &str, rows: usize, line: impl Fn(&mut Rng) -> String) -> Table {
    let mut rng = Key::new(1).rng();
    let text = (0..rows).fold(format!("{header}\n"), |text, _| text + &line(&mut rng) + "\n");
    load("a.csv", text, &ReadOptions::default()).unwrap()
}

fn normal(rng: &mut Rng) -> f64 {
    StandardNormal(1).draw(1, rng)[0].into()
}

fn cents(rng: &mut Rng) -> f64 {
    (100.0 * (3.0 + normal(rng)).exp()).round() / 100.0
}

/// Day number `day` of 2024, which began on a Monday, or of the year after.
fn date(day: i32) -> jiff::civil::Date {
    jiff::civil::date(2024, 1, 1) + jiff::Span::new().days(day)
}

/// The rules of `table`. Rows made from pure noise, as a useless network would give them, must obey them.
#[track_caller]
fn rules(table: &Table) -> Vec<String> {
    let codec = Codec::tabular(table).unwrap();
    let codes = StandardNormal(codec.width()).draw(500, &mut Key::new(0).rng());
    for row in codec.decode(&codes).chunks(codec.schema().dim()) {
        let broken = codec.rules().iter().find(|rule| rule.is_broken_by(row));
        assert_eq!(broken.map(|rule| rule.words(codec.schema())), None, "{row:?}");
    }
    codec.rules().iter().map(|rule| rule.words(codec.schema())).collect()
}

#[test]
fn sums_and_products_are_found_up_to_rounding_and_once_each() {
    let table = table("qty,price,net,tax,fee,gross,copy", 800, |rng| {
        let qty = rng.random_range(1..9);
        let [price, fee] = [cents(rng), cents(rng)];
        let net = f64::from(qty) * price;
        let tax = (19.0 * net).round() / 100.0;
        let fee = if rng.random_bool(0.1) { String::new() } else { format!("{fee:.2}") };
        let gross = fee.parse().map_or(String::new(), |fee: f64| format!("{:.2}", net + tax + fee));
        format!("{qty},{price:.2},{net:.2},{tax:.2},{fee},{gross},{price:.2}")
    });
    let found = rules(&table);
    for rule in [
        "gross = net + tax + fee",
        "tax = net * 0.19",
        "gross is missing exactly when fee is missing",
    ] {
        assert!(found.contains(&rule.into()), "{found:#?}");
    }
    assert_eq!(found.len(), 5, "{found:#?}");
}

#[test]
fn a_price_list_and_a_rate_are_listed_in_their_plainest_form() {
    let table = table("product,qty,price,net,tax,gross", 1000, |rng| {
        let product = rng.random_range(0..5);
        let qty = rng.random_range(1..20);
        let price = [199, 24_900, 8950, 3495, 549][product];
        let tax = (19 * qty * price + 50) / 100;
        let [price, net, tax, gross] =
            [price, qty * price, tax, qty * price + tax].map(|cents| f64::from(cents) / 100.0);
        format!("p{product},{qty},{price},{net},{tax},{gross}")
    });
    let mut found = rules(&table);
    found.sort();
    assert_eq!(
        found,
        ["gross = net + tax", "net = qty * price", "product decides price", "tax = net * 0.19"]
    );
}

#[test]
fn a_long_sum_is_found_among_many_columns() {
    let header = (0..300).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",");
    let table = table(&header, 700, |rng| {
        let mut cells: Vec<f64> = (0..300).map(|_| (100.0 * normal(rng)).round() / 10.0).collect();
        cells[150] = cells[3] + cells[70] + cells[200] + cells[299] - cells[8];
        cells.iter().map(|cell| format!("{cell:.1}")).collect::<Vec<_>>().join(",")
    });
    let codec = Codec::tabular(&table).unwrap();
    assert_eq!(
        codec.rules().iter().map(|rule| rule.columns()).collect::<Vec<_>>(),
        [[3, 8, 70, 150, 200, 299]]
    );
    assert_eq!(codec.hints(), 1, "the network does not draw what is computed");
}

#[test]
fn dates_have_calendars_bounds_and_parts() {
    let table = table("placed,due,day,period", 1500, |rng| {
        let day = 7 * rng.random_range(0..90) + rng.random_range(0..5);
        let period = date(rng.random_range(0..700)).last_of_month();
        let name = ["Mo", "Tu", "We", "Th", "Fr"][day as usize % 7];
        let clock = format!("{:02}:{:02}", rng.random_range(0..24), rng.random_range(0..60));
        format!("{} {clock},{},{name},{period}", date(day), date(day + rng.random_range(14..=42)))
    });
    assert_eq!(
        rules(&table),
        [
            "weekday(placed) decides day",
            "due - date(placed) between 14 days and 42 days",
            "weekday(placed) between 'Monday' and 'Friday'",
            "days_to_month_end(period) = 0"
        ]
    );
}

#[test]
fn categories_zeros_and_gaps_have_their_rules() {
    let table = table("kind,tip,wage,score,passed,x,y,z", 1500, |rng| {
        let kind = rng.random_range(0..3);
        let tip = if kind == 0 || rng.random_bool(0.2) { 0.0 } else { cents(rng) };
        let wage =
            if kind == 2 { format!("{:.1}", 5000.0 + 100.0 * normal(rng)) } else { String::new() };
        let score = 500.0 + 100.0 * rng.random::<f64>();
        let set = rng.random_range(0..3);
        let [x, y, z] = [0, 1, 2].map(|own| u8::from(own == set));
        format!(
            "{},{tip},{wage},{score:.3},{},{x},{y},{z}",
            ["cash", "card", "staff"][kind],
            score >= 560.0
        )
    });
    assert_eq!(
        rules(&table),
        [
            "exactly one of x = 1, y = 1, z = 1",
            "score decides passed, which changes at 560",
            "if kind = 'cash' then tip = 0",
            "if kind != 'staff' then wage is missing",
            "if kind = 'staff' then wage is not missing"
        ]
    );
}

#[test]
fn an_order_is_a_rule_only_where_the_rows_reach_its_border() {
    let table = table("low,high,a,b", 2000, |rng| {
        let [low, a] = [normal(rng), normal(rng)];
        let b = a + 0.5 + 0.1 * normal(rng);
        format!("{:.3},{:.3},{:.3},{:.3}", 100.0 + low, 100.0 + low + 0.1 * normal(rng).abs(), a, b)
    });
    assert_eq!(rules(&table), ["low <= high"]);
}

#[test]
fn independent_and_merely_correlated_columns_have_no_rules() {
    for rows in [30, 300, 5000] {
        let header = (0..30).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",");
        let table = table(&header, rows, |rng| {
            let shared = normal(rng);
            let cell = |column: usize| match column % 6 {
                0 => format!("{:.2}", shared + 0.05 * normal(rng)),
                1 => format!("w{}", (rng.random::<f64>().powi(3) * 12.0) as u8),
                2 => rng.random_range(0..4).to_string(),
                3 => {
                    if rng.random_bool(0.2) {
                        String::new()
                    } else {
                        cents(rng).to_string()
                    }
                }
                4 => date(rng.random_range(0..700)).to_string(),
                _ => u8::from(rng.random_bool(0.1)).to_string(),
            };
            (0..30).map(cell).collect::<Vec<_>>().join(",")
        });
        assert_eq!(rules(&table), [""; 0], "{rows} rows");
    }
}

#[test]
fn one_exception_refutes_a_found_rule_and_no_rule_names_one_entity() {
    let mut text = String::from("a,b,sum,city,land\n");
    for row in 0..1000 {
        let [a, b] = [row * 7919 % 1009, row * 104_729 % 997];
        let (city, land) = if row == 3 { (99, 77) } else { (row % 12, row % 4) };
        text += &format!(
            "{a}.5,{b}.25,{}.75,c{city},l{land}\n",
            a + b + if row == 998 { 900 } else { 0 } - if row == 997 { 400 } else { 0 }
        );
    }
    let codec = Codec::tabular(&load("a.csv", text, &ReadOptions::default()).unwrap()).unwrap();
    let found: Vec<String> = codec.rules().iter().map(|rule| rule.words(codec.schema())).collect();
    assert!(
        found.contains(&"city decides land".into())
            && found.iter().all(|rule| !rule.contains("a + b")),
        "{found:?}"
    );
    assert!(!format!("{codec:?}").contains("c99"));
}

fn people() -> Table {
    table("age,home town,joined,left,vip,zip", 200, |rng| {
        let joined = rng.random_range(0..300);
        let town = ["Lyon", "Nice", "L'Isle"][rng.random_range(0..3)];
        let vip = ["yes", "no"][rng.random_range(0..2)];
        format!(
            "{},{town},{},{},{vip},0{}",
            rng.random_range(18..90),
            date(joined),
            date(joined + rng.random_range(0..99)),
            rng.random_range(100..103)
        )
    })
}

#[test]
fn expressions_mean_what_they_do_in_sql() {
    let codec = Codec::tabular(&people()).unwrap();
    let given = [
        ("age", "40"),
        ("home town", "L'Isle"),
        ("joined", "2024-02-29"),
        ("vip", "yes"),
        ("zip", "0101"),
    ];
    let mut row = [f64::NAN; 6];
    let cells =
        codec.schema().parse_given(&given.map(|(name, cell)| (name.into(), cell.into()))).unwrap();
    cells.into_iter().for_each(|(column, value)| row[column] = value);
    let takes = |text: &str| {
        Filter::parse(text, &codec).unwrap_or_else(|error| panic!("{error}")).takes(&row)
    };
    for text in [
        "2 + 3 * age - 10 / 5 / 2 = 121",
        "-age < -39 AND NOT age <> 40",
        "18 <= age < 41 and age between 40 and 4e1",
        "0.1 * age + 0.2 = 4.2 and round(age / 7, 1) = 5.7 and max(age, 3, 50) = 50",
        "\"home town\" = 'L''Isle' and `Home Town` not in ('Lyon', \"Nice\") and home_town != 'Lyon'",
        "vip and vip = true and zip = '0101' and zip > 100",
        "joined = '2024-02-29' and joined + 1 day = '2024-03-01' and joined - 59 = '2024-01-01'",
        "weekday(joined) = 'Thu' and week(joined) = 9 and days_to_month_end(joined) = 0",
        "left is missing and (left > joined or age > 0) and coalesce(left, joined) = joined",
        "if age > 60 then left > joined",
        "exactly_one(vip, age > 60, zip = '0100')",
    ] {
        assert!(takes(text), "{text}");
    }
    for text in
        ["left > joined", "not left > joined", "age > 60 or vip and age > 50", "age / 0 > 1"]
    {
        assert!(!takes(text), "{text}");
    }
}

#[test]
fn a_bad_expression_is_refused_with_its_cause() {
    let table = people();
    let deep = format!("{}age > 1{}", "(".repeat(5000), ")".repeat(5000));
    let doubling = (0..11).fold("age".to_owned(), |inner, _| format!("(0 <= {inner} <= 99)"));
    let long = "age + ".repeat(9000) + "1 > 0";
    for (text, cause) in [
        ("agee > 1", "there is no column 'agee'"),
        ("age >", "expected a column, a number or a text, and found the end"),
        ("age", "where a test such as a > 0 is needed"),
        ("home_town = 'Rome'", "never learnt 'Rome'"),
        ("home_town + 1 > 2", "holds categories"),
        ("joined > age", "a number cannot be compared with a date"),
        ("joined + left > joined", "not added"),
        ("sqrt(age) > 1", "unknown function 'sqrt'"),
        ("vip = 'yes", "never closed"),
        ("1 < 2", "names no column"),
        ("age > 50", "rows break this rule"),
        ("vip decides age", "of the data disagree"),
        (&deep, "levels deep"),
        (&doubling, "parts, which is the limit"),
        (&long, "bytes long"),
    ] {
        let options = RuleOptions { given: vec![text.into()], no_search: true };
        let message = Codec::tabular_with(&table, &options).unwrap_err().to_string();
        assert!(message.contains(cause) && message.len() < 500, "{message}");
    }
}
