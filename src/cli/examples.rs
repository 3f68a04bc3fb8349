//! The examples that end each command's help. The tests run them in this order, so one may use what another leaves.

struct Example {
    command: &'static str,
    purpose: &'static str,
    line: &'static str,
}

const fn example(command: &'static str, purpose: &'static str, line: &'static str) -> Example {
    Example { command, purpose, line }
}

/// Those without a command belong to the program's own help.
const EXAMPLES: &[Example] = &[
    example("", "A first run", "semiamp tap --ensemble sk -n 1024 --beta 1.2 --theta 1.5"),
    example("", "The flags of one command, with examples", "semiamp tap --help"),
    example(
        "tap",
        "The SK model against state evolution",
        "semiamp tap --ensemble sk -n 1024 --beta 1.2 --theta 1.5 --samples 8 -o run.h5",
    ),
    example(
        "tap",
        "The magnetisations of your own model, on two ranks",
        "mpirun -n 2 semiamp tap --matrix J.npy --beta 0.5 --theta 0.5 --onsager adaptive -o model.h5",
    ),
    example("tap", "The prediction alone", "semiamp tap --ensemble sk --theta 0.5 --at-line --theory-only"),
    example(
        "amp",
        "A non-linearity on a fast transform",
        "semiamp amp --ensemble hadamard -n 65536 --nonlinearity '3*tanh(x+0.5)'",
    ),
    example("local-law", "Outside the spectrum", "semiamp local-law --ensemble sk -n 1024 --lambda 3 --samples 4"),
    example(
        "local-law",
        "Across the spectrum",
        "semiamp local-law --ensemble sk -n 500 --energy -2.5:2.5:11 --eta 0.1,0.01 -o law.h5",
    ),
    example(
        "overlap",
        "Message passing on a spiked matrix",
        "semiamp overlap --model spiked --snr 2 --method amp -n 2000 --samples 4",
    ),
    example(
        "overlap",
        "The phase transitions of a sparse spike",
        "semiamp overlap --model spiked --prior sparse --density 0.05 --theory-only --thresholds snr",
    ),
    example(
        "fit",
        "Coefficients with their uncertainty, and predictions",
        "semiamp fit --design features.csv --observations response.csv --predict new.csv -o fit.h5",
    ),
    example("sweep", "Run a study on two ranks", "mpirun -n 2 semiamp sweep study.toml -o grid"),
    example("sweep", "Give its points more samples", "semiamp sweep study.toml -o grid --resume --samples 16"),
    example("scaling", "One job on one and two ranks", "semiamp scaling job.toml --ranks 1,2 -o strong.h5"),
    example(
        "merge",
        "Run the next eight samples of run.h5",
        "semiamp tap --ensemble sk -n 1024 --beta 1.2 --theta 1.5 --samples 8 --first-sample 8 -o more.h5",
    ),
    example("merge", "Join the two", "semiamp merge run.h5 more.h5 -o all.h5"),
    example("show", "The report again", "semiamp show run.h5"),
    example("show", "A row for each sample", "semiamp show run.h5 --csv > samples.csv"),
    example("show", "What the file holds", "semiamp show run.h5 --list"),
    example("verify", "Check a run, and the points of a sweep", "semiamp verify run.h5 grid"),
    example("plot", "The usual panels", "semiamp plot run.h5 -o run.svg"),
    example(
        "plot",
        "One panel with its residuals, and the numbers that it shows",
        "semiamp plot run.h5 --kind steps --residuals --data steps.csv -o steps.svg",
    ),
    example("plot", "A sweep along one of its axes", "semiamp plot grid --x ensemble --y q -o grid.svg"),
    example("info", "What each of two ranks gets", "mpirun -n 2 semiamp info"),
    example("completions", "For this bash session", "source <(semiamp completions bash)"),
    example("completions", "A file for a folder in zsh's $fpath", "semiamp completions zsh > _semiamp"),
];

/// Breaks a long command before its flags, as a shell allows. clap would break it so that it no longer runs.
fn within_80_columns(command: &str) -> String {
    const INDENT: &str = "      ";
    let mut lines = vec![String::from(" ")];
    for (index, part) in command.split(" --").enumerate() {
        let (line, part) =
            (lines.last_mut().expect("there is one"), if index == 0 { part.into() } else { format!("--{part}") });
        if line.chars().count() + part.chars().count() < 76 {
            *line += &format!(" {part}");
        } else {
            lines.push(format!("{INDENT}{part}"));
        }
    }
    lines.join(" \\\n")
}

pub fn help_of(command: &str) -> String {
    let own = EXAMPLES.iter().filter(|example| example.command == command);
    let entries: Vec<_> =
        own.map(|Example { purpose, line, .. }| format!("  # {purpose}\n{}", within_80_columns(line))).collect();
    format!("Examples:\n{}", entries.join("\n"))
}
