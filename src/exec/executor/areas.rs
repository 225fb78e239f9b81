//! Works out what a launcher's tests may write to, from the way and the room.

use camino::{Utf8Path, Utf8PathBuf};

use super::places::Places;
use super::settings::Settings;
use crate::exec::process::{Access, Sandbox, View};
use crate::exec::{Room, RunSupport, Way};
use crate::files::real_path;

impl Places {
    /// `temporary` is the worker's own folder, and `out_dir` the one of the test's package that has a backup.
    pub(super) fn sandbox(
        &self,
        settings: &Settings,
        room: Room,
        temporary: &Utf8Path,
        out_dir: Option<&Utf8Path>,
        binaries: &[(Utf8PathBuf, Utf8PathBuf)],
    ) -> Sandbox {
        let RunSupport {
            way,
            is_confined,
            is_watched,
            ..
        } = settings.support;
        let has_view = way == Way::View && room == Room::Usual;
        // Of two entries for one folder, the later counts.
        let mut areas: Vec<(Utf8PathBuf, Access)> = Vec::new();
        areas.extend(
            self.shared_temporary
                .iter()
                .map(|folder| (folder.clone(), Access::NewEntries)),
        );
        if room == Room::CopyWithHome {
            // For a test that finds the home folder without asking `HOME`.
            areas.extend(
                self.home
                    .iter()
                    .map(|home| (home.real.clone(), Access::NewEntries)),
            );
        }
        areas.extend(
            self.users_own
                .iter()
                .chain([&self.scratch])
                .map(|folder| (folder.clone(), Access::Closed)),
        );
        let build_folders = [&*self.target_tmp]
            .into_iter()
            .chain(out_dir)
            .filter_map(|folder| real_path(folder).ok());
        if room.is_copy() || way == Way::Copy {
            let copies = self
                .copy
                .folders()
                .into_iter()
                .chain(self.home.iter().map(|home| home.copy.clone()));
            areas.extend(
                copies
                    .chain(build_folders)
                    .map(|folder| (folder, Access::Own)),
            );
        } else {
            areas.extend(build_folders.map(|folder| (folder, Access::NewEntries)));
        }
        if has_view {
            areas.retain(|(path, _)| !self.viewed.iter().any(|folder| path.starts_with(folder)));
            areas.extend(
                self.viewed
                    .iter()
                    .map(|folder| (folder.clone(), Access::Viewed)),
            );
        }
        areas.extend([temporary, &self.real_boards].map(|folder| (folder.to_owned(), Access::Own)));
        // What the user opens is open with all that it holds.
        areas.retain(|(path, access)| {
            *access == Access::Own || !settings.writable.iter().any(|open| path.starts_with(open))
        });
        areas.extend(
            settings
                .writable
                .iter()
                .map(|folder| (folder.clone(), Access::Opened)),
        );
        Sandbox {
            is_confined: is_confined && room != Room::Outside,
            is_watched: is_watched && room != Room::Outside,
            areas,
            view: has_view.then(|| View {
                folders: self.viewed.clone(),
                links: binaries.to_vec(),
                mount_point: self.mount_point(),
            }),
            // That takes the same rights as a view.
            has_own_network: way == Way::View
                && !is_watched
                && !settings.services.all
                && room != Room::Outside,
            services: settings.services.clone(),
        }
    }
}
