//! Toy kinds, and a command line over them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Result, bail};
use dsner_engine::*;
use serde::{Deserialize, Serialize};

pub static BUILTINS: Builtins = Builtins(&[(
    "",
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/tests/builtins"),
)]);

/// Copies files, without their `#` lines, to outputs with different roles.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    train: Split,
    test: Option<Split>,
    gold: Option<File>,
    #[serde(default)]
    extra: BTreeMap<String, Vec<File>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Split {
    file: File,
    #[serde(default)]
    case: Case,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Case {
    #[default]
    Keep,
    Upper,
}

impl Kind for Read {
    const NAME: &'static str = "read";
    const VERSION: u32 = 1;

    fn inputs(&self) -> Vec<Input> {
        Vec::new()
    }

    fn outputs(&self) -> Vec<Output> {
        let mut outputs = vec![Output::new("train", "text", "train.txt")];
        outputs.extend(
            self.test
                .as_ref()
                .map(|_| Output::new("test", "text", "test.txt").role(Role::Test)),
        );
        outputs.extend(
            self.gold
                .as_ref()
                .map(|_| Output::new("gold", "text", "gold.txt").role(Role::Gold)),
        );
        outputs
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let mut names = Vec::new();
        let mut copy = |output, file, case| -> Result<()> {
            let mut text = String::new();
            for path in job.fetch(file)? {
                text.extend(
                    fs::read_to_string(&path)?
                        .lines()
                        .filter(|line| !line.starts_with('#')),
                );
                names.extend(path.file_name().map(|name| name.display().to_string()));
            }
            let text = if matches!(case, Case::Upper) {
                text.to_uppercase()
            } else {
                text
            };
            Ok(fs::write(job.output(output)?, text)?)
        };
        attend(job)?;
        copy("train", &self.train.file, self.train.case)?;
        if let Some(test) = &self.test {
            copy("test", &test.file, test.case)?;
        }
        if let Some(gold) = &self.gold {
            copy("gold", gold, Case::Keep)?;
        }
        Ok(Summary::new().note(format!("from {}", names.join("+"))))
    }
}

/// Joins its inputs. As `noise`, it may read gold labels.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Join<const NOISE: bool> {
    #[serde(default)]
    suffix: String,
}

impl<const NOISE: bool> Kind for Join<NOISE> {
    const NAME: &'static str = if NOISE { "noise" } else { "join" };
    const VERSION: u32 = 1;
    const SIMULATES_SUPERVISION: bool = NOISE;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::list("parts", "text"),
            Input::optional("aside", "text"),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new("main", "text", "main.txt").from(&["parts"]),
            Output::new("all", "text", "all.txt"),
        ]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        attend(job)?;
        let main = job
            .input_list("parts")
            .iter()
            .map(fs::read_to_string)
            .collect::<Result<String, _>>()?
            + &self.suffix;
        let aside = job
            .optional_input("aside")
            .map(fs::read_to_string)
            .transpose()?
            .unwrap_or_default();
        fs::write(job.output("main")?, &main)?;
        fs::write(job.output("all")?, main + &aside)?;
        Ok(Summary::new())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Train {
    epochs: u32,
    optimiser: Optimiser,
    encoder: FolderOrName,
    padding: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Optimiser {
    rate: f32,
    decay: f64,
}

impl Default for Train {
    fn default() -> Self {
        Self {
            epochs: 1,
            optimiser: Optimiser::default(),
            encoder: FolderOrName::Name("hub/tiny".into()),
            padding: 0,
        }
    }
}

impl Kind for Train {
    const NAME: &'static str = "train";
    const VERSION: u32 = 1;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        problems.range("epochs", self.epochs, 1..);
        problems.range("optimiser.rate", self.optimiser.rate, 0.0..1.0);
    }

    fn ignored(&self) -> Vec<&'static str> {
        match self.encoder.to_string().as_str() {
            "hub/frozen" => vec!["optimiser.rate"],
            _ => Vec::new(),
        }
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("text", "text")]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::root("model", "model", &["weights"]),
            Output::new("log", "log", "log"),
        ]
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        if host.device == "offline" {
            bail!("the hub is unreachable");
        }
        let precision = if host.device == "new" { "bf16" } else { "fp32" };
        Ok(Facts::from([(
            "precision".to_owned(),
            precision.to_owned(),
        )]))
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let mut checkpoints = job.checkpoints()?;
        if let Some(last) = checkpoints.last() {
            eprintln!("{}", fs::read_to_string(last)?);
        }
        fs::create_dir_all(job.output("log")?)?;
        let part = [job.output("log")?.join("part-0")];
        fs::write(&part[0], "rows")?;
        let threads = env::var("OMP_NUM_THREADS").unwrap_or_default();
        fs::write(
            job.dir().join("surroundings"),
            format!("device {}, threads {threads}", job.host().device),
        )?;
        attend_with(job, || match checkpoints.is_due() {
            true => checkpoints.save(&part, |path| Ok(fs::write(path, "from a checkpoint")?)),
            false => Ok(()),
        })?;
        let text = fs::read_to_string(job.input("text")?)?.repeat(self.epochs as usize);
        fs::write(
            job.output("model")?.join("weights"),
            text + &" ".repeat(self.padding),
        )?;
        Ok(Summary::new()
            .score("f1", f64::from(self.epochs))
            .note(job.fact("precision")?))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Score {}

impl Kind for Score {
    const NAME: &'static str = "score";
    const VERSION: u32 = 1;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("model", "model"),
            Input::optional("test", "text"),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("size", "text", "size.txt")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        attend(job)?;
        let size = fs::metadata(job.input("model")?.join("weights"))?.len();
        if !Path::new(&format!("{}.lazy", job.stage())).exists() {
            fs::write(job.output("size")?, size.to_string())?;
        }
        Ok(Summary::new().score("size", size as f64))
    }
}

/// Lists a text of each combination of a sweep.
#[derive(Serialize, Deserialize)]
struct Gather {}

impl Kind for Gather {
    const NAME: &'static str = "gather";
    const VERSION: u32 = 1;
    const GATHERS: bool = true;

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("text", "text")]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("all", "text", "all.txt")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        attend(job)?;
        let mut all = String::new();
        for (cell, path) in job.matrix()?.into_iter().zip(job.input_list("text")) {
            let values: Vec<_> = cell.into_iter().map(|(_, value)| value).collect();
            all += &format!("{}: {}\n", values.join(","), fs::read_to_string(path)?);
        }
        fs::write(job.output("all")?, all)?;
        Ok(Summary::new())
    }
}

/// Each of three shards takes one letter.
#[derive(Serialize, Deserialize)]
struct Spell {}

impl Kind for Spell {
    const NAME: &'static str = "spell";
    const VERSION: u32 = 1;

    fn shards(&self) -> usize {
        3
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("text", "text")]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("letters", "text", "letters.txt")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        attend(job)?;
        match job.shard() {
            Some((number, _)) => fs::write(
                job.output(SHARDS)?,
                &fs::read(job.input("text")?)?[number..=number],
            )?,
            None => {
                let letters: Result<Vec<_>, _> = job
                    .input_list(SHARDS)
                    .iter()
                    .map(fs::read_to_string)
                    .collect();
                fs::write(job.output("letters")?, letters?.join(" "))?;
            }
        }
        Ok(Summary::new())
    }
}

fn attend(job: &Job) -> Result<()> {
    attend_with(job, || Ok(()))
}

/// Notes the attempt, then obeys marker files in the working folder, which are in no key.
fn attend_with(job: &Job, mut while_held: impl FnMut() -> Result<()>) -> Result<()> {
    let append = |path: &Path, text: String| {
        fs::File::options()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(text.as_bytes())
    };
    append(&job.dir().join("attempts"), "x".to_owned())?;
    eprintln!("attempt {}", fs::read(job.dir().join("attempts"))?.len());
    append(Path::new("started"), format!("{}\n", job.stage()))?;

    let marked = |order: &str| Path::new(&format!("{}.{order}", job.stage())).exists();
    let progress = job.progress("holding", 100_000);
    for step in (0..20_000).take_while(|_| marked("hold")) {
        while_held()?;
        progress.set(step);
        progress.note("patient".to_owned());
        thread::sleep(Duration::from_millis(10));
    }
    assert!(!marked("panic"), "told to panic");
    if marked("abort") {
        std::process::abort();
    }
    if marked("fail") {
        bail!("told to fail");
    }
    Ok(())
}

pub fn registry() -> Registry {
    Registry::new()
        .with::<Read>()
        .with::<Join<false>>()
        .with::<Join<true>>()
        .with::<Train>()
        .with::<Score>()
        .with::<Gather>()
        .with::<Spell>()
}

pub fn main(args: &[String]) -> ExitCode {
    if args[0] == "execute" {
        return execute(Path::new(&args[1]), &registry());
    }
    drive(args).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(error.exit_code())
        },
        |()| ExitCode::SUCCESS,
    )
}

/// `run` or `plan`, the pipeline, then pairs of an option and its value.
fn drive(args: &[String]) -> Result<(), Error> {
    let all = |option: &str| {
        args[2..]
            .chunks(2)
            .filter(|pair| pair[0] == option)
            .map(|pair| pair[1].clone())
            .collect::<Vec<_>>()
    };
    let pipeline = Pipeline::load("".as_ref(), &args[1], &all("--set"), &registry(), BUILTINS)?;
    for warning in pipeline.warnings() {
        eprintln!("warning: {warning}");
    }
    let store = Store::open("artifacts")?;
    let host = Host {
        device: all("--device").concat(),
        executor: if all("--executor").is_empty() {
            Executor::Local
        } else {
            Executor::Slurm
        },
    };
    if args[0] == "plan" {
        println!("{}", serde_json::json!(plan(&pipeline, &store, &host)?));
        return Ok(());
    }
    let child = ChildCommand::new(env::current_exe().unwrap(), ["--toy", "execute"]);
    let options = RunOptions {
        until: all("--until").pop(),
        force: all("--force"),
        cores: 8,
        stop: Stop::on_signals()?,
        console: true,
        gpus: all("--gpu"),
        jobs: all("--jobs").pop().map_or(1, |jobs| jobs.parse().unwrap()),
        ..RunOptions::new(host, "downloads", child)
    };
    let report = run(&pipeline, &store, &options)?;
    print!("{report}");
    report.check()
}
