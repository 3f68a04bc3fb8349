//! What a job found out about its inputs, in words.

use super::result_file::ResultFile;
use super::writer::Writer;
use crate::error::Result;
use crate::input::Account;

/// A result keeps them as its root attributes `notes` and `warnings`, one to a line.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// Whole sentences, such as how a file was understood.
    pub notes: Vec<String>,
    /// Doubts. They follow "warning: ", so they have no capital and no full stop.
    pub warnings: Vec<String>,
}

impl From<Account> for Remarks {
    fn from(Account { note, doubts }: Account) -> Self {
        Self { notes: vec![note], warnings: doubts }
    }
}

impl Remarks {
    pub fn extend(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.warnings.extend(other.warnings);
    }

    pub(super) fn write(&self, writer: &Writer) -> Result<()> {
        writer.set_text("notes", &self.notes.join("\n"))?;
        writer.set_text("warnings", &self.warnings.join("\n"))
    }

    /// A file of the first release has none.
    pub fn read(file: &ResultFile) -> Self {
        let lines = |name| file.attribute(name).unwrap_or_default().lines().map(String::from).collect();
        Self { notes: lines("notes"), warnings: lines("warnings") }
    }
}
