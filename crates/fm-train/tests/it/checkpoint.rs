use std::fs;

use burn::tensor::Device;
use fm_core::{Batch, Coupling, Pairs};
use fm_testkit::{assert_close, cpus, devices, gpu};
use fm_train::{Cfm, Error, HeldOut, TrainConfig};

use crate::{blob, finish, full_config, outputs, trainer};

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let data = blob(10, 2, 0);
    let path = folder.path().join("checkpoint");
    let start = |device: &Device| {
        trainer(2, full_config(120), device).with_held_out(HeldOut::new(blob(50, 2, 1)))
    };
    for (device, stop) in cpus().iter().flat_map(|device| [(device, 1), (device, 77)]) {
        let mut unbroken = start(device);
        let mut first = start(device);
        finish(&mut unbroken, &data);
        (0..stop).for_each(|_| first.step(&Cfm::default(), &data).unwrap());
        first.save(&path).unwrap();
        let mut second = start(device).resume(&path).unwrap();
        assert_eq!(second.steps(), stop);
        finish(&mut second, &data);
        assert_eq!(outputs(&second.model(), device), outputs(&unbroken.model(), device));
        assert_eq!(second.history(), unbroken.history());
    }
}

#[test]
fn a_cpu_checkpoint_resumes_on_wgpu() {
    let (Some(gpu), cpu) = (gpu(), Device::flex()) else { return };
    let folder = tempfile::tempdir().unwrap();
    let data = blob(100, 2, 0);
    let mut first = trainer(2, full_config(20), &cpu);
    (0..15).for_each(|_| first.step(&Cfm::default(), &data).unwrap());
    first.save(folder.path().join("checkpoint")).unwrap();
    let mut second =
        trainer(2, full_config(20), &gpu).resume(folder.path().join("checkpoint")).unwrap();
    finish(&mut first, &data);
    finish(&mut second, &data);
    assert_close(&outputs(&second.model(), &gpu), &outputs(&first.model(), &cpu), 1e-4);
}

/// Gives NaN data at step 7.
struct Poisoned;

impl Coupling for Poisoned {
    fn draw(&self, batch: Batch, device: &Device) -> fm_core::Result<Pairs> {
        let pairs = blob(10, 2, 0).draw(batch, device)?;
        Pairs::new(pairs.source, pairs.data * if batch.index == 6 { f32::NAN } else { 1.0 })
    }
}

#[test]
fn a_non_finite_loss_names_its_step_and_keeps_the_last_checkpoint() {
    for device in devices() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("checkpoint");
        let mut run = trainer(2, full_config(20), &device);
        (0..5).for_each(|_| run.step(&Cfm::default(), &Poisoned).unwrap());
        run.save(&path).unwrap();
        let outcome = (5..20).try_for_each(|_| run.step(&Cfm::default(), &Poisoned));
        assert!(matches!(outcome, Err(Error::NonFinite { step: 7 })), "{outcome:?}");
        assert!(matches!(run.save(&path), Err(Error::NonFinite { step: 7 })));
        assert_eq!(trainer(2, full_config(20), &device).resume(&path).unwrap().steps(), 5);
    }
}

#[test]
fn foreign_torn_and_altered_checkpoints_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let device = Device::flex();
    let path = folder.path().join("checkpoint");
    trainer(2, full_config(20), &device).save(&path).unwrap();
    let refusal =
        |dim, config| trainer(dim, config, &device).resume(&path).err().unwrap().to_string();
    assert!(refusal(3, full_config(20)).contains("layers.0.weight has the shape [3, 48]"));
    assert!(refusal(2, TrainConfig { seed: 1, ..full_config(20) }).contains("other settings"));
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    for damaged in [&bytes, &bytes[..bytes.len() / 2]] {
        fs::write(&path, damaged).unwrap();
        assert!(refusal(2, full_config(20)).contains("damaged"));
    }
}
