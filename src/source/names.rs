//! The names that identify things from one run to the next. Each is a type, so that none can pass for another.

use serde::{Deserialize, Serialize};

macro_rules! keys {
    ($($(#[$doc:meta])* $key:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, description = ""))]
        #[serde(transparent)]
        pub struct $key(String);

        impl From<String> for $key {
            fn from(text: String) -> Self {
                $key(text)
            }
        }

        impl From<&str> for $key {
            fn from(text: &str) -> Self {
                $key(text.to_owned())
            }
        }

        impl std::borrow::Borrow<str> for $key {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $key {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl PartialEq<str> for $key {
            fn eq(&self, other: &str) -> bool {
                self.0 == other
            }
        }

        impl std::ops::Deref for $key {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $key {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

keys! {
    /// A function's file and name. The JSON report calls it `id`.
    FunctionKey;
    /// A test's package, target and name.
    TestKey;
    /// `unit`, `integration`, `doc`, or one of the user's own.
    TestType;
}

/// Something for each type of test. A run keeps several for each function, most with one entry, for which a `BTreeMap`
/// would make room for eleven.
pub type ByType<T> = litemap::LiteMap<TestType, T>;

impl TestType {
    pub fn as_str(&self) -> &str {
        &self.0
    }
    /// Whether the tests of the type `other` are among this type's. `all` covers every type.
    pub fn covers(&self, other: &TestType) -> bool {
        self == ALL || self == other
    }
}

impl TestKey {
    pub fn new(package: &str, target: &str, name: &str) -> TestKey {
        TestKey(format!("{package} {target} {name}"))
    }
}

pub const UNIT: &str = "unit";

pub const INTEGRATION: &str = "integration";

pub const DOC: &str = "doc";

/// Every selected test together.
pub const ALL: &str = "all";

/// One target of one package.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CrateName {
    pub package: String,
    /// As the compiler has it, with `_` for `-`.
    pub name: String,
}
