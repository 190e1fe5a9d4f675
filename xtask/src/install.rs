//! `cargo xtask check-install`. It works on the last commit, outside the checkout, and publishes nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::fm;
use crate::process::{self, check};

const CRATES: [&str; 9] = [
    "fm-kernels",
    "fm-core",
    "fm-train",
    "fm-sample",
    "fm-nn",
    "fm-data",
    "fm-eval",
    "fm-model",
    "fm-cli",
];
/// Unoptimised, so that the builds are quick.
const PROFILE: &str = "[profile.dev]\nopt-level = 0\ndebug = false\nincremental = false\n";

struct Site {
    root: PathBuf,
    scratch: PathBuf,
}

pub fn run(is_wheel_only: bool) -> Result<()> {
    let scratch = std::env::temp_dir().join(format!("fm-install-{}", std::process::id()));
    fs::create_dir(&scratch)?;
    let site = Site { root: fm::root().canonicalize()?, scratch };
    let url = format!("file://{}", site.root.display());
    fs::copy(site.root.join("examples/data/penguins.csv"), site.scratch.join("penguins.csv"))?;
    // A profile of its own, since the checkout's optimises in both of the usual ones.
    fs::write(
        site.scratch.join("quick.toml"),
        "[profile.quick]\ninherits = 'release'\nopt-level = 0\n",
    )?;
    site.install_wheel(&url)?;
    println!("The wheel works.");
    if !is_wheel_only {
        site.check_crates(&url)?;
        println!("The packages, both installs and both outside programs work.");
    }
    Ok(fs::remove_dir_all(&site.scratch)?)
}

impl Site {
    fn check_crates(&self, url: &str) -> Result<()> {
        self.package(url)?;
        self.install_packages()?;
        self.use_fm("from-packages")?;

        let mut install = self.cargo(
            "install --locked --config quick.toml --profile quick --no-default-features --root from-git --git",
        );
        check(install.args([url, "fm-cli"]))?;
        self.use_fm("from-git")?;

        self.run_outsider("core", &format!("fm-core = {{ git = '{url}' }}"))?;
        self.run_outsider(
            "model",
            &format!("fm-model = {{ git = '{url}', default-features = false }}"),
        )
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = fm::cargo();
        cargo.args(arguments.split(' ')).current_dir(&self.scratch);
        cargo.env("CARGO_TARGET_DIR", self.scratch.join("target"));
        cargo
    }

    /// Cargo also builds each package from its archive, against the others' archives.
    fn package(&self, url: &str) -> Result<()> {
        check(Command::new("git").args(["clone", "--quiet", url]).arg(self.scratch.join("clone")))?;
        let mut package = self.cargo("package --locked --manifest-path clone/Cargo.toml");
        package.args(["--config", "profile.dev.debug=false"]);
        check(package.args(CRATES.iter().flat_map(|name| ["--package", name])))?;
        for name in CRATES {
            let folder = self.unpacked(name);
            let mut tar = Command::new("tar");
            let archive = Path::new("target/package").join(format!("{}.crate", folder.display()));
            check(tar.arg("-xzf").arg(archive).current_dir(&self.scratch))?;
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                fs::metadata(self.scratch.join(&folder).join(file))
                    .map_err(|_| format!("{name} lacks {file}"))?;
            }
        }
        Ok(())
    }

    fn unpacked(&self, name: &str) -> PathBuf {
        format!("{name}-{}", env!("CARGO_PKG_VERSION")).into()
    }

    fn install_packages(&self) -> Result<()> {
        let patch = |name| {
            format!(
                "{name} = {{ path = '{}' }}\n",
                self.scratch.join(self.unpacked(name)).display()
            )
        };
        let patches: String = CRATES[..CRATES.len() - 1].iter().copied().map(patch).collect();
        fs::write(
            self.scratch.join("patches.toml"),
            format!("{PROFILE}[patch.crates-io]\n{patches}"),
        )?;
        let mut install =
            self.cargo("install --debug --config patches.toml --root from-packages --path");
        check(install.arg(self.unpacked("fm-cli")))
    }

    /// pip builds the wheel from git, and installs it where there is nothing else.
    fn install_wheel(&self, url: &str) -> Result<()> {
        let home = self.scratch.join("from-wheel");
        check(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
        let python = || {
            let mut python = Command::new(home.join("bin/python"));
            python.current_dir(&self.scratch).env_remove("PYTHONPATH");
            python
        };
        let quick = self.scratch.join("quick.toml");
        let arguments =
            format!("--config {} --profile quick --no-default-features", quick.display());
        let mut build = python();
        build
            .env("MATURIN_PEP517_ARGS", arguments)
            .env("CARGO_TARGET_DIR", self.scratch.join("target"));
        build.args("-m pip wheel --no-deps --wheel-dir wheels".split(' '));
        check(build.arg(format!("git+{url}#subdirectory=crates/fm-python")))?;
        let wheel =
            fs::read_dir(self.scratch.join("wheels"))?.next().ok_or("pip built no wheel")??;
        check(python().args(["-m", "pip", "install"]).arg(wheel.path()))?;
        check(python().arg(self.root.join("xtask/outsiders/package.py")))?;
        self.use_fm("from-wheel")
    }

    fn use_fm(&self, root: &str) -> Result<()> {
        let fm = |arguments: &str| {
            let mut fm = Command::new(self.scratch.join(root).join("bin/fm"));
            process::output(fm.args(arguments.split(' ')).current_dir(&self.scratch))
        };
        fm("train penguins.csv --steps 20 --hidden 16,16 --force --out run")?;
        let samples = fm("sample run -n 5 --given species=Gentoo")?;
        let is_right = samples.lines().filter(|line| line.starts_with("Gentoo,")).count() == 5;
        is_right.then_some(()).ok_or_else(|| format!("the fm {root} gave\n{samples}").into())
    }

    fn run_outsider(&self, name: &str, dependency: &str) -> Result<()> {
        let folder = self.scratch.join(name);
        fs::create_dir_all(folder.join("src"))?;
        fs::copy(self.root.join(format!("xtask/outsiders/{name}.rs")), folder.join("src/main.rs"))?;
        let package = format!("[package]\nname = 'uses-{name}'\nedition = '2024'\n");
        fs::write(
            folder.join("Cargo.toml"),
            format!("{package}[dependencies]\n{dependency}\n{PROFILE}"),
        )?;
        check(&mut self.cargo(&format!("run --manifest-path {name}/Cargo.toml")))
    }
}
