//! `fm` under `mpirun`, with the ranks on this machine.

use crate::Shell;

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_be_one_of_several_ranks() {
    let shell = Shell::new();
    let output =
        shell.command("train --out run").env("OMPI_COMM_WORLD_SIZE", "2").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("--features mpi"));
    assert!(!output.status.success() && !shell.path("run").exists());
}

#[cfg(feature = "mpi")]
mod with_mpi {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use fm_testkit::assert_close;
    use serde_json::Value;

    use super::Shell;
    use crate::{TINY, kinds};

    const LOCAL: &str = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include 127.0.0.0/8";

    fn mpirun(shell: &Shell, ranks: usize, arguments: &str) -> Command {
        let mut command = Command::new("mpirun");
        let options = "--allow-run-as-root --oversubscribe --bind-to none --timeout 120";
        command.args(format!("{options} {LOCAL} -n {ranks}").split(' '));
        command.arg(env!("CARGO_BIN_EXE_fm")).args(arguments.split_whitespace());
        command.args(["--threads", "1"]).current_dir(shell.path("")).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn run(shell: &Shell, ranks: usize, arguments: &str) -> String {
        let output = mpirun(shell, ranks, arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The report, which must be the only one.
    #[track_caller]
    fn json(shell: &Shell, ranks: usize, arguments: &str) -> Value {
        serde_json::from_str(&run(shell, ranks, &format!("{arguments} --json"))).unwrap()
    }

    fn losses(report: &Value) -> Vec<f64> {
        let all = report["loss_by_time"].as_array().unwrap().iter();
        all.chain([&report["loss"], &report["held_out_loss"]]).filter_map(Value::as_f64).collect()
    }

    #[test]
    fn ranks_train_the_model_of_one_process_with_every_objective() {
        let shell = kinds::with_data();
        let others = ["moons --recipe quick --hidden 16 --bridge 0.2"];
        for (options, ranks) in
            kinds::TRAINED.map(|kind| kind.1).into_iter().chain(others).zip([2, 3].repeat(9))
        {
            let train = format!("train {options} --steps 12 --batch-size 31 --force --out run");
            let alone = shell.json(&train);
            let together = json(&shell, ranks, &train);
            assert_eq!(together["ranks"], ranks);
            assert_close(&losses(&together), &losses(&alone), 1e-3);
        }
    }

    #[test]
    fn a_run_resumes_on_other_ranks_and_they_give_the_samples_of_one_process() {
        let shell = Shell::new();
        shell.run(&format!("train {TINY} --steps 60 --out whole"));
        run(&shell, 2, &format!("train {TINY} --steps 20 --out parts"));
        assert_eq!(json(&shell, 3, "train --steps 40 --out parts --resume")["resumed_from"], 20);
        shell.run("train --steps 60 --out parts --resume");
        let samples = |run| shell.columns(&format!("sample {run} -n 100")).concat();
        assert_close(&samples("parts"), &samples("whole"), 1e-4);

        for options in ["--nfe 4", "--tolerance 1e-3 --log-density", "--nfe 4 --noise 1"] {
            let sample = format!("sample whole -n 20000 {options}");
            assert!(
                run(&shell, 2, &sample) == shell.run(&format!("{sample} --threads 1")),
                "{options}"
            );
        }
        assert_eq!(json(&shell, 2, "sample whole -n 20000 --nfe 4 --out new.csv")["nfe"], 4);
        assert_eq!(json(&shell, 2, "info whole")["steps"], 60);
    }

    #[test]
    fn ranks_share_a_time_limit_and_optimal_transport() {
        let shell = Shell::new();
        let report =
            json(&shell, 2, &format!("train {TINY} --coupling ot --minutes 0.02 --out run"));
        // Independent pairs of this data have a loss of over 4.
        assert!(report["finished"] == true && report["loss"].as_f64().unwrap() < 2.0, "{report}");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_lone_rank_has_the_threads_of_one_process_unless_the_user_binds_it() {
        let shell = Shell::new();
        let train = format!("train {TINY} --steps 1 --force --out run");
        let first_line = |mut command: Command| {
            let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
            message.lines().find(|line| line.starts_with("training")).unwrap().to_owned()
        };
        let launched = |options: &str| {
            let mut command = Command::new("mpirun");
            command.args(format!("--allow-run-as-root {LOCAL} {options} -n 1").split_whitespace());
            command.arg(env!("CARGO_BIN_EXE_fm")).args(train.split(' '));
            command.current_dir(shell.path("")).stdin(Stdio::null());
            command
        };
        assert_eq!(first_line(launched("")), first_line(shell.command(&train)));
        assert!(first_line(launched("--bind-to hwthread")).ends_with("(1 thread)"));
    }

    #[test]
    fn an_error_is_told_once() {
        let output = mpirun(&Shell::new(), 2, "train missing.csv --out run").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.matches("missing.csv").count() == 1,
            "{message}"
        );
    }

    #[test]
    fn the_job_ends_with_a_rank_and_leaves_a_whole_checkpoint() {
        let shell = Shell::new();
        let mut job = mpirun(&shell, 2, &format!("train {TINY} --minutes 0.15 --out run"));
        let mut job = job.stderr(Stdio::null()).spawn().unwrap();
        while !shell.path("run/weights.safetensors").exists() {
            assert!(job.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(10));
        }
        let parent = job.id().to_string();
        assert!(
            Command::new("pkill").args(["-KILL", "-n", "-P", &parent]).status().unwrap().success()
        );
        assert!(!job.wait().unwrap().success());
        assert_eq!(shell.json("info run")["finished"], false);
        let report = shell.json("train --out run --resume");
        assert!(report["resumed_from"].as_u64() > Some(0) && report["finished"] == true);
    }
}
