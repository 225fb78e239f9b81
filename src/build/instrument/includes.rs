//! Sends each `include` to the right text: code to the overlay, and source that is read as data to the user's file.

use super::{Ability, Edit, Form};
use crate::runtime::protocol::OVERLAY_PACKAGE_VARIABLE;
use crate::source::scan::{Include, SourceFile};

pub fn forms(file: &SourceFile, include: &Include) -> Vec<Form> {
    let edits = match include {
        Include::SourceAsText(path) => {
            let folder = file
                .approach
                .first()
                .map(|folder| folder.as_path())
                .or(file.path.parent())
                .unwrap_or(&file.path);
            Edit::wrap(path, format!("concat!({:?}, ", format!("{folder}/")), ")").into()
        }
        Include::CodeFromPackageFolder(name) => {
            vec![Edit {
                at: name.clone(),
                text: format!("{OVERLAY_PACKAGE_VARIABLE:?}"),
                rank: 0,
            }]
        }
    };
    vec![Form::new(edits, Ability::Switches), Form::nothing()]
}
