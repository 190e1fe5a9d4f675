use burn::tensor::Device;
use fm_core::{
    AffinePath, Distribution, ExactPosterior, Key, Known, MixturePath, NamedSchedule, Rows,
    TokenSource,
};
use fm_sample::{Sampler, Solver};
use fm_testkit::values;
use strum::VariantArray;

const COUNT: usize = 12_000;
/// The last token is the sum of the others, modulo 3. The first sequence counts twice.
const DATA: [[f32; 3]; 6] =
    [[0., 0., 0.], [0., 0., 0.], [0., 1., 1.], [1., 1., 2.], [2., 1., 0.], [2., 2., 1.]];

/// The total variation from the data that starts with `first`, and the measured NFE.
fn distance(path: &MixturePath, sampler: Sampler, first: Option<f32>) -> (f64, f64) {
    let device = Device::flex();
    let posterior =
        ExactPosterior::new(Rows::new(DATA.concat(), 3).unwrap(), path.clone()).unwrap();
    let sampler = first.into_iter().fold(sampler, |sampler, first| {
        sampler.known(Known::from_rows(&[first, f32::NAN, f32::NAN].repeat(COUNT), 3, &device))
    });
    let solution =
        sampler.sample(&posterior, path.sequence(Key::new(0), 0..COUNT, &device)).unwrap();
    let wanted = DATA.iter().filter(|row| first.is_none_or(|first| row[0] == first));
    let mut excess = [0.0; 27];
    // A mask would index past the end.
    values(&solution.end).chunks(3).for_each(|row| {
        excess[row.iter().fold(0, |index, &token| 3 * index + [0, 1, 2][token as usize])] +=
            1.0 / COUNT as f64
    });
    wanted.clone().for_each(|row| {
        excess[(9.0 * row[0] + 3.0 * row[1] + row[2]) as usize] -=
            1.0 / wanted.clone().count() as f64
    });
    (excess.iter().map(|share: &f64| share.abs()).sum::<f64>() / 2.0, solution.nfe)
}

#[test]
fn the_exact_posterior_gives_the_joint_distribution_back() {
    let schedules = [NamedSchedule::Linear, NamedSchedule::polynomial(2.0).unwrap()];
    for (&source, schedule) in
        TokenSource::VARIANTS.iter().flat_map(|source| schedules.map(|schedule| (source, schedule)))
    {
        let path = MixturePath::new(AffinePath::new(schedule), source, 3, 3).unwrap();
        for corrector in [0.0, 1.0] {
            let (found, nfe) =
                distance(&path, Sampler::tokens(path.clone()).budget(300).noise(corrector), None);
            assert!(found < 0.02 && nfe == 300.0, "{source} {schedule} {corrector}: {found}");
        }
    }
}

#[test]
fn from_masks_one_step_for_each_position_is_exact_and_one_in_all_lands_on_tokens() {
    let path = MixturePath::new(AffinePath::linear(), TokenSource::Mask, 3, 3).unwrap();
    assert!(distance(&path, Sampler::tokens(path.clone()), None).0 < 0.02);
    assert!(distance(&path, Sampler::tokens(path.clone()), Some(0.0)).0 < 0.02);
    assert!(distance(&path, Sampler::tokens(path.clone()).steps(1), None).0 > 0.3);
    assert!(
        Sampler::new(Solver::Jump).check().is_err()
            && Sampler::tokens(path).span(1.0, 0.0).check().is_err()
    );
}

#[test]
fn padded_sequences_keep_their_lengths_and_their_tokens() {
    // 2 ends a sequence, and 3 pads it.
    let data = [[0., 2., 3.], [0., 2., 3.], [0., 1., 2.], [1., 0., 2.]];
    let path = MixturePath::new(AffinePath::linear(), TokenSource::Mask, 3, 4).unwrap().padded();
    let posterior = ExactPosterior::new(Rows::new(data.concat(), 3).unwrap(), path.clone());
    let start = path.sequence(Key::new(0), 0..COUNT, &Device::flex());
    let drawn = values(&Sampler::tokens(path).sample(&posterior.unwrap(), start).unwrap().end);
    for (wanted, share) in data[1..].iter().zip([0.5, 0.25, 0.25]) {
        let count = drawn.chunks(3).filter(|row| *row == wanted.map(f64::from)).count();
        assert!((count as f64 / COUNT as f64 - share).abs() < 0.015, "{wanted:?}: {count}");
    }
}
