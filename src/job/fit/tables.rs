//! The user's tables: their shapes, their labels, and what is said of them.

use super::quantities::{COLUMN_NAMES, LARGER_LABEL, NAME_SEPARATOR, ROWS, VARYING};
use super::spec::{FIRST_PARAMETERS, FitSpec};
use crate::bayes::fitting::Standardisation;
use crate::error::{Error, Result, require};
use crate::input::{Hints, Labels, TableFile, read_vector};
use crate::job::overlap::law_settings::ChannelChoice;
use crate::model::Channel;
use crate::model::channel::{LINEAR, PROBIT};
use crate::quantity::Record;
use crate::runner::report::in_full;
use crate::setting::{InputFile, NameOrFormula};
use crate::store::Remarks;
use ndarray::{Array1, Array2};

/// The intercept and the noise take two of them.
const FEWEST_ROWS: usize = 3;
/// Squares of numbers beyond this overflow.
const LARGEST: f64 = 1e100;
const ONE_COLUMN: &str =
    "--observations takes one column of numbers, with decimal points, and classes coded as 0 and 1";
/// So many constant columns are named.
const NAMED_COLUMNS: usize = 8;

/// Of which only the shapes have been read.
pub struct TableFiles {
    pub design: TableFile,
    pub new_rows: Option<TableFile>,
}

pub struct Tables {
    pub design: Array2<f64>,
    /// Two labels have become ±1.
    pub observations: Array1<f64>,
    pub new_rows: Option<Array2<f64>>,
    pub channel: Channel,
    /// The one that has become +1.
    larger_label: Option<f64>,
}

fn read_whole(file: &TableFile, flag: &str, remarks: &mut Remarks) -> Result<Array2<f64>> {
    let mut table = Array2::zeros((file.rows, file.columns));
    file.read_block(0..file.rows, 0..file.columns, table.as_slice_mut().expect("a new array is contiguous"))?;
    if let Some(((row, column), value)) = table.indexed_iter().find(|(_, value)| value.abs() > LARGEST) {
        return Err(Error::input(format!(
            "--{flag}: row {}, column {} (from 1) is {value:e}, which is too large",
            row + 1,
            column + 1
        )));
    }
    remarks.extend(file.account().into());
    Ok(table)
}

/// The distinct values, the commonest first.
fn by_frequency(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let mut runs: Vec<&[f64]> = sorted.chunk_by(|a, b| a == b).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    runs.into_iter().map(|run| run[0]).collect()
}

/// The channel for observations with these `distinct` values, unless one is named.
fn usual_channel(distinct: &[f64]) -> ChannelChoice {
    NameOrFormula::Name(if distinct.len() == 2 { PROBIT } else { LINEAR })
}

/// Turns two labels into ±1, and returns the larger.
fn to_signs(observations: &mut [f64], distinct: &[f64], channel: &str) -> Result<f64> {
    let (smaller, larger) = (distinct[0].min(distinct[1]), distinct[0].max(distinct[1]));
    for (y, row) in observations.iter_mut().zip(1..) {
        require!(
            *y == smaller || *y == larger,
            "the {channel} channel takes two labels, such as {smaller} and {larger}, but row {row} (from 1) is {y}"
        );
        *y = if *y == larger { 1.0 } else { -1.0 };
    }
    Ok(larger)
}

impl TableFiles {
    pub fn open(spec: &FitSpec) -> Result<Self> {
        let open = |InputFile(name): &InputFile, setting, labels: Option<Labels>| {
            TableFile::open(name, Hints::new(setting, labels))
        };
        require!(spec.observations.is_some(), "give the responses with --observations FILE");
        let design =
            spec.design.as_ref().ok_or_else(|| Error::input("give the table of the features with --design FILE"))?;
        let design = open(design, "design", spec.design_labels)?;
        require!(
            design.rows >= FEWEST_ROWS,
            "--design has {} row(s), and a fit takes at least {FEWEST_ROWS}",
            design.rows
        );
        let new_rows = spec.predict.as_ref().map(|file| open(file, "predict", spec.predict_labels)).transpose()?;
        if let Some(new_rows) = &new_rows {
            let (found, wanted) = (new_rows.columns, design.columns);
            require!(found == wanted, "--predict has {found} column(s), but --design has {wanted}");
            let mut names = new_rows.column_names().iter().zip(design.column_names()).zip(1..);
            if let Some(((found, wanted), column)) = names.find(|((found, wanted), _)| found != wanted) {
                return Err(Error::input(format!(
                    "column {column} is {found:?} in --predict, but {wanted:?} in --design"
                )));
            }
        }
        Ok(Self { design, new_rows })
    }

    /// Their file, and how it is read.
    fn observations<'a>(&self, spec: &'a FitSpec) -> (&'a str, Hints) {
        let InputFile(name) = spec.observations.as_ref().expect("it has been asked for");
        let hints = Hints::new("observations", spec.observations_labels);
        (name, Hints { size: Some(self.design.rows), is_ordered: true, ..hints })
    }

    /// Whether the channel is linear. If none is named, this looks at the observations, but leaves their faults to
    /// [`Self::read`].
    pub fn is_linear(&self, spec: &FitSpec) -> Result<bool> {
        if let Some(channel) = spec.named_channel()? {
            return Ok(channel.properties().linear);
        }
        let (name, hints) = self.observations(spec);
        let observations = read_vector(name, hints).map_or(Vec::new(), |(values, _)| values);
        Ok(usual_channel(&by_frequency(&observations)).is(LINEAR))
    }

    pub fn read(&self, spec: &FitSpec) -> Result<(Tables, Remarks)> {
        let (mut remarks, rows) = (Remarks::default(), self.design.rows);
        let design = read_whole(&self.design, "design", &mut remarks)?;
        let (name, hints) = self.observations(spec);
        let (mut observations, account) = read_vector(name, hints).map_err(|error| error.at(ONE_COLUMN))?;
        remarks.extend(account.into());
        let count = observations.len();
        require!(
            count == rows,
            "--design has {rows} rows and --observations has {count}, so row {} (from 1) lacks its partner",
            count.min(rows) + 1
        );
        let new_rows = self.new_rows.as_ref().map(|file| read_whole(file, "predict", &mut remarks)).transpose()?;

        let distinct = by_frequency(&observations);
        require!(distinct.len() > 1, "{name}: every observation is {}, so there is nothing to fit", distinct[0]);
        require!(distinct.iter().all(|y| y.abs() <= LARGEST), "{name}: the observations must lie within ±{LARGEST:e}");
        let usual = usual_channel(&distinct);
        let channel = spec.named_channel()?.map_or_else(|| spec.laws.channel(&usual, FIRST_PARAMETERS), Ok)?;
        let signs = channel.properties().signs.then(|| to_signs(&mut observations, &distinct, channel.name()));
        let larger_label = signs.transpose().map_err(|error| error.at(name))?;
        channel.check_labels(&observations, 1).map_err(|reason| Error::input(reason).at(name))?;
        if spec.channel.is_none()
            && distinct.len() > 2
            && distinct.len() <= 10
            && distinct.iter().all(|y| y.fract() == 0.0)
        {
            remarks.warnings.push(format!(
                "the observations take only {} values, and were fitted as numbers; classes must be taken two at a time, and \
                 --channel linear or poisson ends this warning",
                distinct.len()
            ));
        }
        Ok((Tables { design, observations: observations.into(), new_rows, channel, larger_label }, remarks))
    }
}

impl Tables {
    /// The `data/` arrays. It adds its `remarks`, and refuses a table without a column to fit.
    pub fn describe(&self, files: &TableFiles, columns: &Standardisation, remarks: &mut Remarks) -> Result<Record> {
        require!(!columns.varying.is_empty(), "every column of --design is constant, so there is nothing to fit");
        let (names, count) = (files.design.column_names(), self.design.ncols());
        let is_varying = |column: &usize| columns.varying.binary_search(column).is_ok();
        let constant: Vec<usize> = (0..count).filter(|column| !is_varying(column)).collect();
        if !constant.is_empty() {
            let name = |&column: &usize| names.get(column).map_or((column + 1).to_string(), |name| format!("{name:?}"));
            let named: Vec<String> = constant.iter().take(NAMED_COLUMNS).map(name).collect();
            let more = if constant.len() > NAMED_COLUMNS { ", …" } else { "" };
            remarks.notes.push(format!(
                "The intercept stands for the {} constant column(s), whose coefficients are 0: {}{more}.",
                constant.len(),
                named.join(", ")
            ));
        }
        remarks.notes.push(match self.larger_label {
            Some(label) => {
                format!("The channel is {}, for the probability of the label {}.", self.channel.name(), in_full(label))
            }
            None => format!("The channel is {}.", self.channel.name()),
        });
        let mut record = Record::default();
        record.store(&ROWS, &self.design.nrows());
        record.store(&LARGER_LABEL, &self.larger_label);
        record.store(&VARYING, &Vec::from_iter((0..count).map(|column| f64::from(is_varying(&column)))));
        if !names.is_empty() {
            let plain: Vec<String> = names.iter().map(|name| name.replace(char::is_control, " ")).collect();
            record.store(&COLUMN_NAMES.described(plain.join(NAME_SEPARATOR)), &count);
        }
        Ok(record)
    }
}
