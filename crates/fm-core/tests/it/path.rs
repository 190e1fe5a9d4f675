use burn::tensor::{Device, Tensor};
use fm_core::{AffinePath, Error, NamedSchedule, Schedule};
use fm_testkit::{assert_close, devices, normal, reference, values};

#[test]
fn schedules_match_the_reference() {
    for case in reference("schedules", None) {
        let at = case.schedule().at(case.get("t"));
        for (field, found) in [
            ("alpha", at.alpha),
            ("sigma", at.sigma),
            ("d_alpha", at.d_alpha),
            ("d_sigma", at.d_sigma),
        ] {
            match case.get::<Option<f64>>(field) {
                Some(expected) => assert_close(&[found], &[expected], 1e-11),
                None => assert_eq!(found, f64::NEG_INFINITY, "{case:?}"),
            }
        }
    }
}

#[test]
fn schedules_have_exact_ends_and_keep_their_names() {
    for name in ["linear", "trig", "polynomial:2.5", "vp", "linear-vp"] {
        let schedule: NamedSchedule = name.parse().unwrap();
        assert_eq!(schedule.to_string(), name);
        assert_eq!((schedule.at(1.0).alpha, schedule.at(1.0).sigma), (1.0, 0.0));
        assert!(name == "vp" || (schedule.at(0.0).alpha, schedule.at(0.0).sigma) == (0.0, 1.0));
        assert!(schedule.at(1.0 - f64::EPSILON).sigma > 0.0);
    }
    for name in ["polynomial:0.5", "polynomial:nan", "polynomial", "linear:2", "sine"] {
        assert!(name.parse::<NamedSchedule>().is_err(), "{name}");
    }
}

#[test]
fn minus_two_travels_to_six_at_velocity_eight() {
    for device in devices() {
        let [source, data] = [-2.0, 6.0].map(|value| Tensor::<1>::full([3], value, &device));
        let path = AffinePath::linear();
        let times = vec![0.0, 0.25, 0.5];
        assert_eq!(values(&path.sample(times.clone(), &source, &data).unwrap()), [-2.0, 0.0, 2.0]);
        assert_eq!(values(&path.velocity(times, &source, &data).unwrap()), [8.0; 3]);
    }
}

#[test]
fn times_follow_the_batch_axis_at_every_rank() {
    fn check<const D: usize>(shape: [usize; D]) {
        let ones = Tensor::<D>::ones(shape, &Device::flex());
        let times: Vec<f64> = (0..shape[0]).map(|row| row as f64 / 8.0).collect();
        let x = AffinePath::linear().sample(times.clone(), &ones.zeros_like(), &ones).unwrap();
        assert_eq!(x.dims(), shape);
        let per_item = shape[1..].iter().product();
        assert_eq!(values(&x), times.iter().flat_map(|&t| vec![t; per_item]).collect::<Vec<_>>());
    }
    check([2, 2]);
    check([3, 3, 3]);
    check([8, 3, 8, 8]);
}

#[test]
fn bad_shapes_and_times_are_refused() {
    let path = AffinePath::linear();
    let data = normal([4, 3], 0, &Device::flex());
    assert!(matches!(
        path.sample(0.5, &normal([4, 1], 1, &Device::flex()), &data),
        Err(Error::Shape { .. })
    ));
    assert!(matches!(path.sample(vec![0.5; 3], &data, &data), Err(Error::Shape { .. })));
    assert_eq!(path.sample(1.5, &data, &data).unwrap_err(), Error::Time(1.5));
    assert!(matches!(path.velocity(f64::NAN, &data, &data), Err(Error::Time(_))));
    assert!(matches!(
        AffinePath::new(NamedSchedule::Vp).velocity(1.0, &data, &data),
        Err(Error::Singular { .. })
    ));
}
