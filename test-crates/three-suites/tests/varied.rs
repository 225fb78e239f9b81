#[test]
fn parcels_of_every_size() {
    let cases = [(450, 1, 180), (999, 2, 390), (1000, 3, 820), (5000, 1, 670)];
    for (grams, zone, cents) in cases {
        assert_eq!(postage::postage(grams, zone), cents);
    }
}

#[test]
fn express_saves_a_day_nearby() {
    for (zone, express, days) in [(1, true, 3), (2, true, 5), (2, false, 6), (3, true, 8)] {
        assert_eq!(postage::days(zone, express), days);
    }
}
