//! Finds resources that are named after `.Release.Revision`. Every render is of revision 1, but a real
//! upgrade gives them a new name, and so does not update them.

use crate::manifest::Resource;
use crate::render::Traced;
use crate::sources::Release;

pub struct Revisions<'a> {
    pub release: &'a Release,
    /// The head as an upgrade.
    pub traced: Option<&'a Traced>,
}

impl Revisions<'_> {
    /// The template lines that read the revision for a resource with a 1 in its name.
    fn readers(&self, resource: &Resource) -> Vec<&str> {
        let name = resource.name().replace(&self.release.name, "");
        let has_a_one = name.split(|c: char| !c.is_ascii_digit()).any(|number| number == "1");
        let Some(traced) = self.traced.filter(|_| has_a_one) else { return Vec::new() };
        let places =
            traced.template(&resource.template).into_iter().flat_map(|template| &template.log.revisions);
        places.filter_map(|place| traced.program.file(place.file).line(place.line)).collect()
    }

    pub fn is_in_name(&self, resource: &Resource) -> bool {
        self.readers(resource).iter().any(|line| line.starts_with("  name:"))
    }

    /// The revision may come through a helper or a variable, as a Job's often does.
    pub fn may_be_in_name(&self, resource: &Resource) -> bool {
        resource.runs_once() && !self.readers(resource).is_empty()
    }
}
