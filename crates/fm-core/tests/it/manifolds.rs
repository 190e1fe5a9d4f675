use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use fm_core::{
    AffinePath, Distribution, GeodesicPath, Key, Manifold, NamedSchedule, Rng, Sphere, Torus,
    Uniform, transport,
};
use fm_testkit::{assert_close, precise, reference, values};

#[test]
fn maps_and_paths_match_flow_matching() {
    for case in reference("manifolds", None) {
        let x = case.values("x");
        let y = case.values("y");
        let times = case.values("t");
        let manifold: Arc<dyn Manifold> = if case.get::<String>("manifold") == "sphere" {
            Arc::new(Sphere(x.len()))
        } else {
            Arc::new(Torus(x.len()))
        };
        let mut log = vec![0.0; x.len()];
        manifold.log(&x, &y, &mut log);
        assert_close(&log, &case.values("log"), 1e-9);
        assert_close(&manifold.exp(&x, &case.values("tangent")), &case.values("exp"), 1e-9);
        assert_close(
            &[manifold.distance(&x, &y).powi(2)],
            &[log.iter().map(|value| value * value).sum()],
            1e-9,
        );
        let [source, data] = [&x, &y].map(|point| precise(point.repeat(times.len()), x.len()));
        let [points, velocities] = GeodesicPath::new(manifold, AffinePath::new(case.schedule()))
            .unwrap()
            .sample(times, &source, &data)
            .unwrap();
        assert_close(&values(&points), &case.values("x_t"), 1e-9);
        assert_close(&values(&velocities), &case.values("velocity"), 1e-9);
    }
}

#[test]
fn antipodal_and_identical_points_have_a_geodesic() {
    let sphere = Sphere(3);
    let x = [0.6, 0.0, -0.8];
    for (y, distance) in [(x, 0.0), ([-0.6, 0.0, 0.8], PI), ([-0.6, 1e-10, 0.8], PI)] {
        let mut v = [0.0; 3];
        sphere.log(&x, &y, &mut v);
        assert_close(&sphere.exp(&x, &v), &y, 1e-9);
        assert_close(&[sphere.distance(&x, &y)], &[distance], 1e-9);
    }
}

#[test]
fn angles_stay_below_two_pi_in_both_precisions() {
    let mut angles = [-1e-20, -1e-8, TAU, 7.0 * TAU + 1.0];
    Torus(4).project(&mut angles);
    assert!(
        angles.iter().all(|&angle| (0.0..TAU).contains(&angle) && f64::from(angle as f32) < TAU)
    );
    assert_close(&angles, &[0.0, 0.0, 0.0, 1.0], 1e-9);
}

#[test]
fn volumes_and_uniform_draws_have_their_closed_forms() {
    assert_close(
        &[2, 3, 4, 5].map(|dim| Sphere(dim).log_volume().exp()),
        &[TAU, 4.0 * PI, 2.0 * PI * PI, 8.0 * PI * PI / 3.0],
        1e-12,
    );
    let points = Uniform(Arc::new(Sphere(3))).draw(20_000, &mut Key::new(0).rng());
    assert!(
        (points.chunks(3).filter(|point| point[2] > 0.5).count() as f64 / 20_000.0 - 0.25).abs()
            < 0.01
    );
    assert!(GeodesicPath::new(Arc::new(Sphere(3)), AffinePath::new(NamedSchedule::Vp)).is_err());
}

/// A user's manifold, with only the methods that it must have.
#[derive(Debug)]
struct Globe;

impl Manifold for Globe {
    fn dim(&self) -> usize {
        3
    }
    fn advance(&self, x: &mut [f64], v: &mut [f64]) {
        Sphere(3).advance(x, v)
    }
    fn log(&self, x: &[f64], y: &[f64], v: &mut [f64]) {
        Sphere(3).log(x, y, v)
    }
    fn project(&self, x: &mut [f64]) {
        Sphere(3).project(x)
    }
    fn project_tangent(&self, x: &[f64], v: &mut [f64]) {
        Sphere(3).project_tangent(x, v)
    }
    fn draw(&self, rng: &mut Rng, x: &mut [f64]) {
        Sphere(3).draw(rng, x)
    }
    fn log_volume(&self) -> f64 {
        Sphere(3).log_volume()
    }
}

#[test]
fn the_provided_methods_agree_with_the_spheres_own() {
    let x = [0.6, 0.0, -0.8];
    let y = [0.0, 1.0, 0.0];
    let v = [1.0, 2.0, 3.0];
    assert_close(
        &[Globe.divergence_correction(&x, &v), Globe.distance(&x, &y)],
        &[Sphere(3).divergence_correction(&x, &v), PI / 2.0],
        1e-7,
    );
}

#[test]
fn geodesic_transport_goes_across_the_seam() {
    let cost = |a: &[f64], b: &[f64]| Torus(1).distance(a, b).powi(2);
    let assignment = transport::assign_by(&[0.1, 2.0, 4.0], &[1.9, 4.3, 6.2], 1, cost).unwrap();
    assert_eq!(assignment.targets, [2, 0, 1]);
    assert_close(&[assignment.cost], &[(0.01 + 0.09 + (TAU - 6.1).powi(2)) / 3.0], 1e-9);
}
