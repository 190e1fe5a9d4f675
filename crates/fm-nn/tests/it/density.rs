use burn::tensor::Device;
use fm_core::tensor::from_rows;
use fm_core::{Distribution, Key, StandardNormal};
use fm_nn::{Gaussian, MixtureDensity};
use fm_testkit::values;

/// The slopes are worked out by hand, so they are held against differences of the density.
#[test]
fn the_loss_of_a_mixture_has_the_slopes_of_its_density() {
    let device = Device::flex();
    let [inputs, targets] = [3, 11];
    let rows = StandardNormal(inputs + targets).draw(4, &mut Key::new(1).rng());
    // The regression is left at 0, so that the inputs reach the density only through the layers.
    let network = MixtureDensity::new([inputs, targets], &[16], 3, 0, &device).unwrap();
    let all = from_rows(rows.clone(), inputs + targets, &device).autodiff().require_grad();
    let gradients = network.loss(all.clone()).unwrap().sum().backward();
    let slopes = values(&all.grad(&gradients).unwrap());
    for at in (0..rows.len()).filter(|at| at % (inputs + targets) < inputs) {
        let [below, above] = [-0.01, 0.01].map(|step| {
            let mut moved = rows.clone();
            moved[at] += step;
            network.log_densities(from_rows(moved, inputs + targets, &device)).unwrap()
                [at / (inputs + targets)]
        });
        let expected = f64::from(below - above) / 0.02;
        assert!(
            (slopes[at] - expected).abs() < 0.01 * (1.0 + expected.abs()),
            "{} {expected}",
            slopes[at]
        );
    }
}

#[test]
fn a_gaussian_imputes_from_the_conditional_distribution() {
    let mut rng = Key::new(1).rng();
    let mut rows = StandardNormal(2).draw(20_000, &mut rng);
    rows.as_chunks_mut().0.iter_mut().for_each(|[a, b]| *b = 1.0 + 2.0 * *a + *b / 2.0);
    let gaussian = Gaussian::fit(&rows, 2, vec![0, 1], 2);
    let draw = |_| {
        let mut row = [1.0, f32::NAN];
        gaussian.impute(&mut row, &mut rng);
        row[1] - 3.0
    };
    let errors: Vec<f32> = (0..10_000).map(draw).collect();
    let mean = |power| errors.iter().map(|error| error.powi(power)).sum::<f32>() / 1e4;
    // Four standard errors of the fit and the draws together.
    assert!(mean(1).abs() < 0.03 && (mean(2) - 0.25).abs() < 0.02, "{} {}", mean(1), mean(2));
}
