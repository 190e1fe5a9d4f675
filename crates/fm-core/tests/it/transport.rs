use fm_core::transport::{MAX_GAP, assign, sinkhorn, wasserstein_squared};
use fm_core::{AffinePath, BridgePath, Distribution, Error, Key, StandardNormal};
use fm_testkit::{assert_close, reference, values};

fn cloud(rows: usize, dim: usize, seed: u64) -> Vec<f64> {
    StandardNormal(dim).draw(rows, &mut Key::new(seed).rng()).into_iter().map(f64::from).collect()
}

/// The certified cost, once the result is known to be a permutation.
#[track_caller]
fn solved(a: &[f64], b: &[f64], dim: usize) -> f64 {
    let assignment = assign(a, b, dim).unwrap();
    let mut sorted = assignment.targets.clone();
    sorted.sort_unstable();
    assert!(
        sorted.into_iter().eq(0..a.len() / dim) && assignment.gap <= MAX_GAP,
        "gap {}",
        assignment.gap
    );
    assignment.cost
}

/// The least mean cost, by trying every subset of columns for the first rows.
fn brute_force(a: &[f64], b: &[f64], dim: usize) -> f64 {
    let count = a.len() / dim;
    let mut best = vec![0.0; 1 << count];
    for taken in 1..1usize << count {
        let row = &a[(taken.count_ones() as usize - 1) * dim..][..dim];
        let cost = |column: usize| {
            row.iter().zip(&b[column * dim..]).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        };
        best[taken] = (0..count)
            .filter(|column| taken >> column & 1 == 1)
            .map(|column| best[taken ^ 1 << column] + cost(column))
            .fold(f64::INFINITY, f64::min);
    }
    best[(1 << count) - 1] / count as f64
}

#[test]
fn assignments_and_distances_match_the_reference() {
    for case in reference("transport", Some("assignment")) {
        let found =
            assign(&case.values("source"), &case.values("target"), case.tensor("source").dims()[1])
                .unwrap();
        assert!((found.cost / case.get::<f64>("mean_cost") - 1.0).abs() <= MAX_GAP);
        assert!(
            !case.get::<bool>("unique") || found.targets == case.get::<Vec<usize>>("assignment"),
            "{}",
            case.get::<String>("name")
        );
    }
    for case in reference("transport", Some("wasserstein")) {
        let found = wasserstein_squared(
            &case.values("source"),
            &case.values("target"),
            case.tensor("source").dims()[1],
        )
        .unwrap();
        assert!((found / case.get::<f64>("w2_squared") - 1.0).abs() <= MAX_GAP);
    }
}

#[test]
fn the_cost_is_that_of_brute_force_whatever_the_ties_scale_and_dimension() {
    let shapes: [fn(f64) -> f64; 5] =
        [|x| x, f64::round, |x| 1e4 + x, |x| 1e-8 * x, |x| (8.0 * x).exp()];
    for seed in 0..1500 {
        let rows = 1 + seed % 11;
        let dim = [1, 2, 3, 17, 40, 2, 1][seed % 7];
        let shape = shapes[seed % 5];
        let [a, b] = [0, 1].map(|side| {
            cloud(rows, dim, (2 * seed + side) as u64).into_iter().map(shape).collect::<Vec<_>>()
        });
        let found = solved(&a, &b, dim);
        let best = brute_force(&a, &b, dim);
        assert!(found <= best * (1.0 + MAX_GAP), "seed {seed}: {found} against {best}");
    }
}

#[test]
fn offset_and_scale_do_not_change_the_pairs() {
    let (a, b) = (cloud(200, 2, 0), cloud(200, 2, 1));
    let moved = |points: &[f64], offset: f64, scale: f64| {
        points.iter().map(|x| offset + scale * x).collect::<Vec<_>>()
    };
    for (offset, scale) in [(1e4, 1.0), (0.0, 1e-8), (-3e9, 1e6), (0.0, 1e-100)] {
        assert_eq!(
            assign(&moved(&a, offset, scale), &moved(&b, offset, scale), 2).unwrap().targets,
            assign(&a, &b, 2).unwrap().targets
        );
    }
}

#[test]
fn large_sets_are_certified_and_right() {
    let sorted = |mut points: Vec<f64>| {
        points.sort_by(f64::total_cmp);
        points
    };
    let (a, b) = (cloud(4096, 1, 0), cloud(4096, 1, 1));
    let best =
        sorted(a.clone()).iter().zip(sorted(b.clone())).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
            / 4096.0;
    assert!(solved(&a, &b, 1) <= best * (1.0 + MAX_GAP));
    assert!(solved(&cloud(300, 784, 0), &cloud(300, 784, 1), 784) > 0.0);
}

#[test]
fn identical_and_nearly_identical_points_are_no_trouble() {
    assert_eq!(solved(&[3.0; 2000], &[5.0; 2000], 2), 8.0);
    assert!(solved(&cloud(1000, 2, 0), &[5.0; 2000], 2) > 0.0);
    for dim in [2, 30] {
        let a = cloud(300, dim, 0);
        let reversed = |noise: f64| {
            a.rchunks(dim)
                .flatten()
                .zip(cloud(300, dim, 1))
                .map(|(x, e)| x + noise * e)
                .collect::<Vec<_>>()
        };
        assert_eq!(solved(&a, &reversed(0.0), dim), 0.0);
        assert!(solved(&a, &reversed(1e-4), dim) < 1.2e-8 * dim as f64);
    }
}

#[test]
fn a_nan_or_an_empty_set_is_an_error() {
    assert_eq!(
        assign(&[0.0; 6], &[0.0, 0.0, 0.0, 0.0, 0.0, f64::NAN], 2),
        Err(Error::NonFinite { row: 2 })
    );
    assert!(assign(&[], &[], 2).is_err() && assign(&[0.0; 4], &[0.0; 2], 2).is_err());
    assert!(
        sinkhorn(&[0.0], &[f64::INFINITY], 1, 1.0, 1e-3, 10).is_err()
            && sinkhorn(&[0.0], &[1.0], 1, 0.0, 1e-3, 10).is_err()
    );
}

#[test]
fn sinkhorn_matches_the_reference_at_any_scale() {
    for (case, scale) in reference("transport", Some("sinkhorn"))
        .iter()
        .flat_map(|case| [1.0, 1e6, 1e-8].map(|scale| (case, scale)))
    {
        let [a, b] = ["source", "target"]
            .map(|side| case.values(side).iter().map(|x| x * scale).collect::<Vec<_>>());
        let plan =
            sinkhorn(&a, &b, 2, case.get::<f64>("reg") * scale * scale, 1e-12, 20_000).unwrap();
        assert!(plan.converged || !case.get::<bool>("converged"));
        assert_close(
            &plan.masses,
            &case.values("plan"),
            1e-9 + 5.0 * case.get::<f64>("marginal_error"),
        );
    }
}

#[test]
fn sinkhorn_stays_sharp_in_784_dimensions_and_reports_non_convergence() {
    let (a, b) = (cloud(64, 784, 0), cloud(64, 784, 1));
    let plan = sinkhorn(&a, &b, 784, 0.05, 0.01, 5000).unwrap();
    let on_optimum: f64 = assign(&a, &b, 784)
        .unwrap()
        .targets
        .iter()
        .enumerate()
        .map(|(row, column)| plan.masses[64 * row + column])
        .sum();
    assert!(plan.converged && on_optimum > 0.9, "{on_optimum}");
    assert!(!sinkhorn(&a, &b, 784, 0.05, 1e-9, 3).unwrap().converged);
}

#[test]
fn the_bridge_matches_the_reference() {
    for case in reference("transport", Some("bridge")) {
        let path = BridgePath::new(AffinePath::linear(), case.get("sigma")).unwrap();
        let t = case.get::<f64>("t");
        let [source, data, noise] = ["source", "target", "noise"].map(|field| case.tensor(field));
        assert_close(
            &values(&path.sample(t, &source, &data, &noise).unwrap()),
            &case.values("x_t"),
            1e-12,
        );
        assert_close(
            &values(&path.velocity(t, &source, &data, &noise).unwrap()),
            &case.values("u_t_exact"),
            1e-12,
        );
    }
}

/// By Brenier's theorem, the gradient of a convex function is an optimal map. So many points in so few
/// dimensions are matched without a scan of every column.
#[test]
fn many_points_find_the_gradient_of_a_convex_function() {
    for (count, dim) in [(1001, 1), (1537, 2), (1100, 4)] {
        let a = cloud(count, dim, 7);
        let gradient = |point: &[f64]| {
            let length = point.iter().map(|value| value * value).sum::<f64>().sqrt();
            point.iter().map(|value| value * (0.5 + length)).collect::<Vec<_>>()
        };
        let b: Vec<f64> = a.chunks(dim).rev().flat_map(gradient).collect();
        let images = b.chunks(dim).rev().flatten();
        let least = a.iter().zip(images).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / count as f64;
        assert!((solved(&a, &b, dim) / least - 1.0).abs() <= MAX_GAP);
    }
}
