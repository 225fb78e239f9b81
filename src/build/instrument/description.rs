//! Turns the runtime's description of a value into words for people, and into code for a patch.

use std::collections::HashMap;
use std::str::Chars;

use serde::{Deserialize, Serialize};

use super::{Plan, SiteKind};
use crate::source::scan::{Inventory, SourceFile, TypeDefinition};

/// The workspace's types, by the ids that descriptions use.
pub type Types<'a> = HashMap<u32, (&'a SourceFile, &'a TypeDefinition)>;

pub fn types<'a>(inventory: &'a Inventory, plan: &Plan) -> Types<'a> {
    let mut types = Types::new();
    for site in &plan.sites {
        if let SiteKind::Type(at) = site.kind {
            let file = &inventory.files[site.file];
            types.insert(site.slot.0, (file, &file.items.types[at]));
        }
    }
    types
}

/// `file` and `module` are where the code is to stand.
pub fn decode(description: &str, file: &str, module: &str, types: &Types) -> Replacement {
    let mut decoded = Replacement::default();
    decoded.code = read(
        &mut description.chars(),
        (file, module),
        types,
        &mut decoded,
    );
    decoded
}

/// Reads to the end of the current type's value, and returns its code.
fn read(text: &mut Chars, home: (&str, &str), types: &Types, decoded: &mut Replacement) -> String {
    let mut code = String::new();
    let mut for_people = true;
    let mut for_compiler = true;
    while let Some(c) = text.next() {
        match c {
            '«' | '»' => for_people = c == '»',
            '⟨' | '⟩' => for_compiler = c == '⟩',
            '›' => break,

            '‹' => {
                let id: String = text.take_while(|c| *c != ':').collect();
                match id.parse().ok().and_then(|id| types.get(&id)) {
                    Some((file, definition))
                        if (file.name.as_str(), definition.module.as_str()) != home =>
                    {
                        let inner = read(text, (&file.name, &definition.module), types, decoded);
                        code += &through_helper(file, definition, &inner, &mut decoded.helpers);
                    }
                    _ => code += &read(text, home, types, decoded),
                }
            }
            _ => {
                if for_people {
                    decoded.value.push(c);
                }
                if for_compiler {
                    code.push(c);
                }
            }
        }
    }
    code
}

/// Another module's type may have private fields, and a name that cannot be spelt here. A `From`
/// beside its definition needs neither.
fn through_helper(
    file: &SourceFile,
    definition: &TypeDefinition,
    value: &str,
    helpers: &mut Vec<Helper>,
) -> String {
    let marker = format!("[[(); {}]; 0]", helpers.len());
    let TypeDefinition {
        conditions,
        generics,
        header,
        ..
    } = definition;
    let code = format!(
        "{conditions}impl{generics} From<{marker}> for {header} {{ fn from(_: {marker}) -> Self {{ {value} }} }}"
    );
    let call = format!("From::from([[(); {}]; 0])", helpers.len());

    helpers.push(Helper {
        file: file.name.clone(),
        at: definition.extent.end,
        code,
    });
    call
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Helper {
    pub file: String,
    /// The byte to insert it at.
    pub at: usize,
    pub code: String,
}

/// A value that stood in for a body.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// For people to read.
    pub value: String,
    pub code: String,
    pub helpers: Vec<Helper>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_and_the_compiler_each_see_their_own_parts() {
        let decoded = decode(
            "Ok(‹7:Id { name: «String::from(»\"A\"«)», bytes: «f(»⟨[⟩0⟨; _]⟩«)» }›)",
            "a.rs",
            "",
            &Types::new(),
        );
        assert_eq!(decoded.value, "Ok(Id { name: \"A\", bytes: [0; _] })");
        assert_eq!(
            decoded.code,
            "Ok(Id { name: String::from(\"A\"), bytes: f(0) })"
        );
    }

    #[test]
    fn a_type_of_another_module_is_built_beside_its_definition() {
        let inventory = crate::source::scan::tests::inventory("mod sealed { pub struct Id(u8); }");
        let file = &inventory.files[0];
        let decoded = decode(
            "‹7:Id(0)›",
            &file.name,
            "",
            &[(7, (file, &file.items.types[0]))].into(),
        );
        assert_eq!(decoded.code, "From::from([[(); 0]; 0])");
        assert_eq!(
            decoded.helpers[0].code,
            "impl From<[[(); 0]; 0]> for Id { fn from(_: [[(); 0]; 0]) -> Self { Id(0) } }"
        );
    }
}
