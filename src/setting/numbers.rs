//! A setting that lists numbers, such as `-1,0.5,2` or `-2:2:41`.

use super::declaration::{Setting, SettingType, ValueKind};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use toml::Value;

/// It keeps its ranges as such, so that a `config` stays short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct NumberList(Vec<Item>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Item {
    Number(f64),
    /// Evenly spaced, with both ends.
    Range {
        from: f64,
        to: f64,
        count: usize,
    },
}

impl Item {
    fn parse(text: &str) -> Option<Self> {
        match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [number] => number.parse().ok().map(Self::Number),
            [from, to, count] => {
                let count = count.parse().ok().filter(|&count| count >= 2)?;
                Some(Self::Range { from: from.parse().ok()?, to: to.parse().ok()?, count })
            }
            _ => None,
        }
    }

    fn count(self) -> usize {
        if let Self::Range { count, .. } = self { count } else { 1 }
    }

    fn value(self, index: usize) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Range { from, .. } if index == 0 => from,
            Self::Range { to, count, .. } if index + 1 == count => to,
            Self::Range { from, to, count } => {
                (from * (count - 1 - index) as f64 + to * index as f64) / (count - 1) as f64
            }
        }
    }
}

impl NumberList {
    /// For a message on a text that is no such list.
    pub const FORM: &str = "numbers such as a,b,c, or a range FROM:TO:COUNT with a COUNT of at least 2";

    /// It can be known without making the numbers.
    pub fn count(&self) -> usize {
        self.0.iter().map(|item| item.count()).fold(0, usize::saturating_add)
    }

    pub fn numbers(&self) -> Vec<f64> {
        self.0.iter().flat_map(|item| (0..item.count()).map(|index| item.value(index))).collect()
    }
}

impl FromStr for NumberList {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split(',').map(Item::parse).collect::<Option<_>>().map(Self).ok_or(Self::FORM)
    }
}

impl fmt::Display for NumberList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |number: f64| format!("{number:?}").trim_end_matches(".0").to_owned();
        let items = self.0.iter().map(|item| match *item {
            Item::Number(number) => shown(number),
            Item::Range { from, to, count } => format!("{}:{}:{count}", shown(from), shown(to)),
        });
        f.write_str(&items.collect::<Vec<_>>().join(","))
    }
}

/// A single number is stored as a number, so that it can be the axis of a sweep.
impl From<NumberList> for Value {
    fn from(list: NumberList) -> Self {
        if let [Item::Number(number)] = list.0[..] { number.into() } else { list.to_string().into() }
    }
}

impl TryFrom<Value> for NumberList {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Float(number) => Ok(Self(vec![Item::Number(number)])),
            other => other.as_str().ok_or(Self::FORM)?.parse(),
        }
    }
}

impl SettingType for NumberList {
    fn declare(setting: Setting) -> Vec<Setting> {
        vec![Setting { kind: ValueKind::Numbers, ..setting }]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_numbers_and_survives_a_config() {
        for (text, numbers) in [
            ("0.5", vec![0.5]),
            ("-1, 1e-30,2", vec![-1.0, 1e-30, 2.0]),
            ("-1:1:5,3", vec![-1.0, -0.5, 0.0, 0.5, 1.0, 3.0]),
            ("0.3:-0.3:3", vec![0.3, 0.0, -0.3]),
        ] {
            let list: NumberList = text.parse().unwrap();
            assert_eq!((list.count(), list.numbers()), (numbers.len(), numbers));
            assert_eq!(NumberList::try_from(Value::from(list.clone())), Ok(list));
        }
        for bad in ["", "1,", "1:2", "1:2:1", "1:2:2.5", "1:2:3:4", "a"] {
            assert!(bad.parse::<NumberList>().is_err(), "{bad}");
        }
    }
}
