//! A key of a recipe is called idle if, and only if, changing it changes nothing.

use burn::tensor::{Device, Tensor};
use fm_core::{Distribution, ImageShape, Key, Network, Query, StandardNormal};
use fm_data::{ReadOptions, Schema, Table};
use fm_model::{Generator, Model, Preset, Recipe, Sampling, Spec};

/// Two values of each key, of which at least one is new to any recipe.
const CHANGES: [(&str, [&str; 2]); 47] = [
    ("band", ["[3, 9]"; 2]),
    ("batch_size", ["24"; 2]),
    ("blur", ["0.7"; 2]),
    ("bridge", ["0.5"; 2]),
    ("clip", ["1e-9"; 2]),
    ("condition_dropout", ["0.6"; 2]),
    ("correlated", ["true", "false"]),
    ("correct_shares", ["true", "false"]),
    ("cover_range", ["true", "false"]),
    ("critic", ["3"; 2]),
    ("known_blur", ["0.0"; 2]),
    ("refine", ["5"; 2]),
    ("no_rules", ["true"; 2]),
    ("rules", ["['`1` < 0.9999']"; 2]),
    ("coupling", ["ot", "independent"]),
    ("decay", ["cosine"; 2]),
    ("depth", ["2"; 2]),
    ("ema", ["0.3"; 2]),
    ("geometry", ["torus", "euclidean"]),
    ("grid", ["power:3"; 2]),
    ("held_out", ["0.4"; 2]),
    ("hidden", ["[64]"; 2]),
    ("loss_weight", ["plain"; 2]),
    ("lr", ["0.03"; 2]),
    ("minutes", ["1e-12"; 2]),
    ("model", ["exact", "mlp"]),
    ("muon_lr_ratio", ["5"; 2]),
    ("muon_weight_decay", ["0.9"; 2]),
    ("nfe", ["2"; 2]),
    ("objective", ["meanflow", "cfm"]),
    ("optimizer", ["adam", "muon"]),
    ("patch", ["4"; 2]),
    ("pool", ["64"; 2]),
    ("prediction", ["source"; 2]),
    ("respect_conditions", ["false"; 2]),
    ("scale", ["true", "false"]),
    ("schedule", ["trig"; 2]),
    ("seed", ["1"; 2]),
    ("shown", ["0.9"; 2]),
    ("solver", ["rk4"; 2]),
    ("steps", ["5"; 2]),
    ("tabular", ["true", "false"]),
    ("time_sampler", ["beta:2,5"; 2]),
    ("token_loss", ["generalized-kl"; 2]),
    ("token_source", ["uniform"; 2]),
    ("warmup", ["0"; 2]),
    ("waves", ["32"; 2]),
];

fn noise(schema: Schema) -> Table {
    let values = StandardNormal(schema.dim()).draw(60, &mut Key::new(0).rng());
    Table::new(schema, values.into_iter().map(|value| 0.5 * f64::from(value)).collect()).unwrap()
}

fn text(name: &str, line: impl Fn(usize) -> String) -> Table {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, (0..60).map(|row| line(row) + "\n").collect::<String>()).unwrap();
    fm_data::load(path, &ReadOptions::default()).unwrap()
}

/// What the network gives, and what is sampled from it. `None` if the recipe is refused.
fn outcome(table: &Table, recipe: &Recipe) -> Option<Vec<u64>> {
    let generator = Generator::fit(table, recipe.clone(), &Device::flex()).ok()?;
    let samples = generator.sample(20, &Sampling::default()).unwrap();
    let x = Tensor::ones([1, generator.spec().codec.dim()], &Device::flex());
    let output = fm_testkit::values(&generator.network().forward(x, &Query::at(0.5)));
    Some(samples.values().iter().chain(&output).map(|value| value.to_bits()).collect())
}

#[test]
fn a_key_is_idle_just_when_it_changes_nothing() {
    let points = noise(Schema::unnamed(2));
    let conditional = noise(Schema::unnamed(3)).conditioned_on(&[2]).unwrap();
    let image = ImageShape::of(&[8, 8]);
    let images = noise(Schema { item_shape: vec![8, 8], image, ..Schema::unnamed(0) });
    let records = text("a.csv", |row| format!("{:.3},{}", (row as f64).sin(), ["a", "b"][row % 2]));
    let lines = text("a.txt", |row| format!("{:b}", row % 23));
    let bases = [
        (&points, "waves=0 optimizer=adam hidden=[32,32]"),
        (&points, "model=exact"),
        (&points, "geometry=torus"),
        (&points, "prediction=data"),
        (&points, "objective=meanflow"),
        (&conditional, "coupling=ot"),
        (&conditional, ""),
        (&records, ""),
        (&records, "prediction=velocity"),
        (&images, "hidden=[16]"),
        (&images, "model=dit"),
        (&lines, ""),
        (&lines, "model=mlp"),
    ];
    let mut faults = Vec::new();
    for (index, (table, settings)) in bases.into_iter().enumerate() {
        let small = "held_out=0 steps=20 batch_size=16 hidden=[32] waves=16 nfe=8".split(' ');
        let mut base = Preset::Quick.recipe(table);
        // So few points may be taken for a table.
        if base.tabular && table.schema().categories.is_empty() {
            base = Preset::Quick.recipe(&fm_data::Builtin::Moons.table(5000, 0));
        }
        for change in small.chain(settings.split_whitespace()) {
            base = base.with(change).unwrap();
        }
        let keys = serde_json::to_value(&base).unwrap();
        assert!(
            keys.as_object()
                .unwrap()
                .keys()
                .all(|key| CHANGES.iter().any(|change| change.0 == key))
        );
        let idle = Spec::new(table, None, None, base.clone()).unwrap().idle_keys();
        let expected = outcome(table, &base).unwrap();
        for (key, values) in &CHANGES {
            let mut changed =
                values.iter().map(|value| base.with(&format!("{key}={value}")).unwrap());
            let Some(found) = outcome(table, &changed.find(|recipe| *recipe != base).unwrap())
            else {
                continue;
            };
            // A seed is accepted everywhere, even where nothing is random.
            // So are the keys whose effect depends on what the data turns out to hold.
            let is_for_data =
                ["no_rules", "correlated", "correct_shares", "cover_range", "rules"].contains(key);
            let is_accepted = *key == "seed" && base.model == Model::Exact
                || is_for_data && idle.reason(key).is_none();
            if !is_accepted && (found == expected) != idle.reason(key).is_some() {
                faults.push(format!("{index} ({settings}): {key}: {:?}", idle.reason(key)));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
