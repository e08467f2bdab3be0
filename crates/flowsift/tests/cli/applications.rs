//! A table without labels, with a few odd rows.

use crate::program::Folder;

/// Each odd row's number, identifier, and how its first reason starts.
pub const ODD: [(u64, &str, &str); 4] = [
    (11, "000010", "amount is 9,400; usually "),
    (21, "000020", "age is 130; usually "),
    (31, "000030", "country is KP, as in "),
    (41, "000040", "sent is Tuesday 03:12; usually "),
];

/// Amounts are skewed, and one income in ten is missing.
pub fn applications(rows: u64, salt: u64) -> String {
    let line = |row: u64| {
        let uniform = |column: u64| {
            let mixed = (row * 16 + column + (salt << 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            ((mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f64 / 16_777_216.0
        };
        let bell = |first: u64| (first..first + 3).map(uniform).sum::<f64>() - 1.5;
        let amount = if row == 10 { 9400.0 } else { (3.7 + 2.0 * bell(0)).exp() };
        let age = if row == 20 { 130.0 } else { 45.0 + 18.0 * bell(3) };
        let country =
            if row == 30 { "KP" } else { ["US", "US", "CA", "GB"][(uniform(6) * 4.0) as usize] };
        let (day, minute) = (4 + row % 3 * 7 + row / 3 % 5, 480 + (uniform(7) * 600.0) as u64);
        let (day, minute) = if row == 40 { (5, 192) } else { (day, minute) };
        let income =
            if row % 10 == 3 { String::new() } else { format!("{:.0}", 4e4 + 2e4 * bell(8)) };
        let (customer, sent) =
            (row % 70, format!("2024-03-{day:02} {:02}:{:02}", minute / 60, minute % 60));
        format!("{row:06},{customer},{amount:.2},{age:.0},{country},{sent},{income}\n")
    };
    let header = "application_id,customer id,amount,age,country,sent,income\n".to_owned();
    [header].into_iter().chain((0..rows).map(line)).collect()
}

/// With `all.csv`, of 2,000 rows.
pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("all.csv", applications(2000, 0));
    folder
}

impl Folder {
    /// The rows that a scan lists, best first.
    pub fn listed(&self, arguments: &str) -> Vec<u64> {
        let incidents = self.line(&format!("scan {arguments} --format json")).json_lines();
        incidents.iter().map(|incident| incident["row"].as_u64().unwrap()).collect()
    }
}
