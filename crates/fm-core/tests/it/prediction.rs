use fm_core::{AffinePath, Error, NamedSchedule, Prediction, Readout};
use fm_testkit::{assert_close, precise, reference, reference_field, values};
use strum::VariantArray;

#[test]
fn conversions_match_the_reference() {
    let kinds = [
        ("data", Prediction::Data),
        ("noise", Prediction::Source),
        ("velocity", Prediction::Velocity),
    ];
    for case in reference("conversions", Some("conversion")) {
        let path = AffinePath::new(case.schedule());
        for ((from, given), (to, wanted)) in kinds
            .into_iter()
            .flat_map(|from| kinds.map(|to| (from, to)))
            .filter(|(from, to)| from != to)
        {
            let found = path.convert(
                given,
                wanted,
                case.get::<f64>("t"),
                &case.tensor("x_t"),
                &case.tensor("input"),
            );
            assert_close(&values(&found.unwrap()), &case.values(&format!("{from}_to_{to}")), 1e-9);
        }
    }
}

#[test]
fn a_schedule_change_matches_the_reference() {
    let readout = Readout::default().rescheduled(AffinePath::new(NamedSchedule::Trig));
    for case in reference("conversions", Some("schedule_change")) {
        let reading = readout.at(case.get("t")).unwrap();
        let x = case.tensor("x");
        let output = reference_field(x.clone() * reading.scale, &fm_core::Query::at(reading.time));
        assert_close(
            &values(&(x * reading.state + output * reading.output)),
            &case.values("velocity"),
            1e-10,
        );
    }
}

#[test]
fn every_conversion_is_right_or_refused_at_and_near_the_ends() {
    let source = precise(vec![0.7], 1);
    let data = precise(vec![-1.3], 1);
    let pairs = || {
        Prediction::VARIANTS
            .iter()
            .flat_map(|&given| Prediction::VARIANTS.iter().map(move |&wanted| (given, wanted)))
    };
    for name in ["linear", "trig", "polynomial:2", "vp", "linear-vp"] {
        let path = AffinePath::new(name.parse::<NamedSchedule>().unwrap());
        for (t, (given, wanted)) in [0.0, 1e-3, 0.5, 1.0 - 1e-7, 1.0]
            .into_iter()
            .flat_map(|t| pairs().map(move |pair| (t, pair)))
        {
            let converted = path.target(given, t, &source, &data).and_then(|value| {
                path.convert(given, wanted, t, &path.sample(t, &source, &data)?, &value)
            });
            match converted {
                Ok(found) => assert_close(
                    &values(&found),
                    &values(&path.target(wanted, t, &source, &data).unwrap()),
                    1e-7,
                ),
                Err(error) => assert!(
                    matches!(error, Error::Singular { .. }) && (t == 0.0 || t == 1.0),
                    "{name} {t}: {error}"
                ),
            }
        }
    }
}
