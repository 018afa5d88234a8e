//! The two sides of a comparison, by name.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One value for the older side and one for the newer. It is stored as the list `[old, new]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pair<T> {
    pub old: T,
    pub new: T,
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

    pub fn differs(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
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
