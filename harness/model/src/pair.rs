//! The two sides of a comparison, by name.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One value for the older side and one for the newer. It is stored as the list `[old, new]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair<T> {
    pub old: T,
    pub new: T,
}

/// One side of a [`Pair`], for code that treats both alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Old,
    New,
}

impl Age {
    pub const BOTH: Pair<Self> = Pair {
        old: Self::Old,
        new: Self::New,
    };

    pub fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

impl<T> Pair<T> {
    pub fn new(old: T, new: T) -> Self {
        Self { old, new }
    }

    /// It takes the older side first.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Pair<U> {
        Pair::new(convert(self.old), convert(self.new))
    }

    pub fn try_map<U, E>(self, mut convert: impl FnMut(T) -> Result<U, E>) -> Result<Pair<U>, E> {
        Ok(Pair::new(convert(self.old)?, convert(self.new)?))
    }

    pub fn as_ref(&self) -> Pair<&T> {
        Pair::new(&self.old, &self.new)
    }

    pub fn zip<U>(self, other: Pair<U>) -> Pair<(T, U)> {
        Pair::new((self.old, other.old), (self.new, other.new))
    }

    pub fn differs(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

impl<T> Pair<Option<T>> {
    /// Both values, unless one is missing.
    pub fn transpose(self) -> Option<Pair<T>> {
        Some(Pair::new(self.old?, self.new?))
    }
}

impl Pair<f64> {
    /// New minus old.
    pub fn difference(self) -> f64 {
        self.new - self.old
    }

    /// New over old.
    pub fn ratio(self) -> f64 {
        self.new / self.old
    }

    /// The side with the larger value, or the older one if they are equal.
    pub fn larger(self) -> Age {
        if self.new > self.old {
            Age::New
        } else {
            Age::Old
        }
    }

    pub fn is_zero(self) -> bool {
        self == Self::default()
    }
}

impl Pair<String> {
    pub fn join(&self, between: &str) -> String {
        format!("{}{between}{}", self.old, self.new)
    }
}

impl<T> Index<Age> for Pair<T> {
    type Output = T;

    fn index(&self, side: Age) -> &T {
        match side {
            Age::Old => &self.old,
            Age::New => &self.new,
        }
    }
}

impl<T> IndexMut<Age> for Pair<T> {
    fn index_mut(&mut self, side: Age) -> &mut T {
        match side {
            Age::Old => &mut self.old,
            Age::New => &mut self.new,
        }
    }
}

impl<T> IntoIterator for Pair<T> {
    type Item = T;
    type IntoIter = std::array::IntoIter<T, 2>;

    fn into_iter(self) -> Self::IntoIter {
        [self.old, self.new].into_iter()
    }
}

impl<T: Serialize> Serialize for Pair<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (&self.old, &self.new).serialize(to)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pair<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(from).map(|(old, new)| Self { old, new })
    }
}
