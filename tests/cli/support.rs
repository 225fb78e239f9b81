//! Scratch projects, and runs of the binary in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cargo-discover");

pub struct Project {
    pub root: PathBuf,
    pub scratch: TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("test-crates")
}

impl Project {
    /// Every project has a space in its path.
    pub fn empty() -> Project {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("my project");
        fs::create_dir(&root).unwrap();
        Project { root, scratch }
    }

    pub fn sample(name: &str) -> Project {
        let project = Project::empty();
        for (path, content) in files(&samples().join(name)) {
            project.write(&path, content);
            fs::set_permissions(
                project.root.join(&path),
                samples()
                    .join(name)
                    .join(path)
                    .metadata()
                    .unwrap()
                    .permissions(),
            )
            .unwrap();
        }
        project
    }

    /// A package called `demo`.
    pub fn library(source: &str) -> Project {
        let project = Project::empty();
        project.write(
            "Cargo.toml",
            "[workspace]\n[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        );
        project.write("src/lib.rs", source);
        project
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn script(&self, path: &str, text: &str) -> &Self {
        self.write(path, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(
            self.root.join(path),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, self.read(path) + "\n" + text + "\n")
    }

    /// Lets tests really write to a folder beside the project, to tell us what they do.
    pub fn open_scratch(&self) -> &Self {
        self.write("../open/.keep", "").append(
            "Cargo.toml",
            "[package.metadata.discover]\nwritable = \"../open\"",
        )
    }

    /// A path in that folder.
    pub fn open(&self, name: &str) -> PathBuf {
        self.root.with_file_name("open").join(name)
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) -> &Self {
        assert!(
            self.read(path).contains(from),
            "{path} does not hold {from}"
        );
        self.write(path, self.read(path).replacen(from, to, 1))
    }

    /// Any program, without what would tie it to our own build or to CI.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        let is_foreign = |name: &str| {
            [
                "CARGO_TARGET_",
                "CARGO_BUILD_",
                "CARGO_TERM_",
                "NEXTEST",
                "GITHUB_",
                "GIT_",
            ]
            .iter()
            .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars().filter(|(name, _)| is_foreign(name)) {
            command.env_remove(name);
        }
        command
    }

    /// `DISCOVER_UNDER_TEST` can name another command, such as the Windows program under Wine.
    /// `DISCOVER_TEST_FLAG` is a flag that it needs.
    pub fn tool(&self, line: &str) -> Command {
        let words = std::env::var("DISCOVER_UNDER_TEST")
            .map_or(vec![BINARY.to_owned()], |line| shlex::split(&line).unwrap());
        let mut command = self.command(&words[0]);
        let mut typed = shlex::split(line).unwrap();
        match (std::env::var("DISCOVER_TEST_FLAG"), line.split(' ').next()) {
            (Err(_), _) | (_, Some("accept" | "show")) => {}
            (Ok(flag), Some("check" | "verify")) => typed.insert(1, flag),
            (Ok(flag), _) => typed.insert(0, flag),
        }
        command.args(&words[1..]).arg("discover").args(typed);
        command
    }

    pub fn discover(&self, line: &str) -> Run {
        Run::of(&mut self.tool(line))
    }

    /// The JSON report of a run that must succeed.
    pub fn report(&self, line: &str) -> Value {
        self.discover(&format!("--format json {line}"))
            .exits(0)
            .json()
    }

    /// Sends Ctrl-C's signal, and waits for the end.
    #[cfg(target_os = "linux")]
    pub fn interrupt(&self, child: std::process::Child) -> Run {
        let line = format!("kill -INT {}", child.id());
        Run::of(self.command("sh").args(["-c", &line])).exits(0);
        Run::from(child.wait_with_output().unwrap())
    }

    pub fn cargo(&self, line: &str) -> Run {
        Run::of(self.command(env!("CARGO")).args(line.split(' ')))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        Run::from(command.output().unwrap())
    }

    pub fn from(
        Output {
            status,
            stdout,
            stderr,
        }: Output,
    ) -> Run {
        Run {
            code: status.code(),
            out: String::from_utf8(stdout).unwrap(),
            err: String::from_utf8(stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    /// On standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Run {
        assert!(self.out.contains(text), "no `{text}` in:\n{}", self.out);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// Every file but build output, by its relative path.
pub fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_file() {
                found.insert(
                    path.strip_prefix(root).unwrap().to_owned(),
                    fs::read(&path).unwrap(),
                );
            } else if path.is_dir() && !path.ends_with("target") {
                folders.push(path);
            }
        }
    }
    found
}

#[track_caller]
pub fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["functions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|function| function["name"] == name);
    found.unwrap_or_else(|| panic!("no function `{name}` among {}", verdicts(report, "all")))
}

/// "name=verdict …", with the reason in place of `skipped`.
pub fn verdicts(report: &Value, test_type: &str) -> String {
    let entry = |function: &Value| {
        let verdict = &function["verdicts"][test_type];
        let word = if verdict == "skipped" {
            &function["skip_reason"]
        } else {
            verdict
        };
        format!(
            "{}={}",
            function["name"].as_str().unwrap(),
            word.as_str().unwrap_or("none")
        )
    };
    report["functions"]
        .as_array()
        .unwrap()
        .iter()
        .map(entry)
        .collect::<Vec<_>>()
        .join(" ")
}

/// "checked/covered".
pub fn ratio(report: &Value, test_type: &str) -> String {
    format!(
        "{}/{}",
        report["summary"][test_type]["checked"], report["summary"][test_type]["covered"]
    )
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "waited in vain"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
