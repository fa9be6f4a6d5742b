//! Round trips and damaged input. llvm-tests/image compares the readers with the vendors' tools.

use super::*;
use crate::support::jobs::Jobs;
use crate::support::limits;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::io::Write;

const DECLARATIONS: &str = r#"
.file 1 "a{//.cu"
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.extern .func elsewhere();
.extern .shared .align 16 .b8 dynamic[];
.extern .const .u32 table[];
.visible .shared .b8 tile[64];
.visible .global .attribute(.managed) .align 4 .u32 tally = 4;
.weak .const .v2 .f32 grid[0x3][2], single;
.global .u64 pointers[] = {generic(tally), 0, 0};
.func helper();
.visible .entry step(.param .u64 .ptr .global .align 1 p, .param .align 8 .b8 big[40]) .maxntid 1, 1, 1
{ { /* } */ } // }
}
.func helper() { ret; }
.section .debug_info { .b8 1 }
"#;

fn arch(name: &str) -> Arch {
    Arch::parse(name).unwrap()
}

fn blob(bytes: impl Into<Vec<u8>>) -> Blob {
    Blob::new("input", bytes.into())
}

fn ptx(target: &str, body: &str) -> Image {
    read_images(&blob(format!(".version 8.8\n.target {target}\n{body}"))).unwrap().remove(0)
}

fn packed(vendor: Vendor, images: &[Image]) -> Vec<u8> {
    pack(vendor, images, None).unwrap().to_vec().unwrap()
}

fn containers(bytes: Vec<u8>) -> Vec<Vec<Image>> {
    split_containers(&blob(bytes)).unwrap().iter().map(|container| read_images(container).unwrap()).collect()
}

fn described(images: &[Image]) -> Vec<(Format, Option<Arch>, Vec<u8>)> {
    let contents = |image: &Image| image.contents().unwrap().contents().unwrap().into_owned();
    images.iter().map(|image| (image.format, image.arch.clone(), contents(image))).collect()
}

fn bitcode(target: Option<&str>, rest: &[u8]) -> Image {
    Image::ir(blob([b"BC\xc0\xde", rest].concat()), target.map(arch))
}

fn compressed_bundle(plain: &[u8], version: u16, method: u16) -> Vec<u8> {
    let stream = if method == 0 {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    } else {
        zstd::encode_all(plain, 1).unwrap()
    };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + stream.len() as u32, plain.len() as u32].map(u32::to_le_bytes).concat(),
        _ => [32 + stream.len() as u64, plain.len() as u64].map(u64::to_le_bytes).concat(),
    };
    [b"CCOB", &version.to_le_bytes()[..], &method.to_le_bytes(), &sizes, b"its hash", &stream].concat()
}

fn member(name: &str, contents: &[u8]) -> Vec<u8> {
    let header = format!("{name:<48}{:<10}`\n", contents.len());
    [header.as_bytes(), contents, &b"\n"[..contents.len() % 2]].concat()
}

fn error_of<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn architectures_print_in_canonical_form_and_sort_by_number() {
    let mut all = ["gfx1030", "gfx90a:xnack-:sramecc+", "sm_100f", "compute_90a"].map(arch);
    all.sort();
    assert_eq!(
        all.each_ref().map(Arch::to_string),
        ["sm_90a", "sm_100f", "gfx90a:sramecc+:xnack-", "gfx1030"]
    );
    assert_eq!(
        (all[2].processor(), all[2].features()),
        ("gfx90a".into(), vec!["+sramecc".into(), "-xnack".into()])
    );
    for wrong in
        ["", "sm_", "sm_+90", "sm_90b", "gfx", "gfx90A", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "x86"]
    {
        assert_eq!(Arch::parse(wrong), None, "{wrong}");
    }
}

#[test]
fn code_runs_where_the_vendors_say() {
    let rules = [
        (Format::Cubin, "sm_80", "sm_80 sm_86 sm_89", "sm_75 sm_87 sm_90 gfx90a"),
        (Format::Cubin, "sm_86", "sm_86 sm_89", "sm_80"),
        (Format::Cubin, "sm_100a", "sm_100 sm_100a", "sm_103"),
        (Format::Cubin, "sm_100f", "sm_100 sm_103", "sm_101 sm_110 sm_120"),
        (Format::Ptx, "sm_80", "sm_80 sm_87 sm_120", "sm_75"),
        (Format::Ptx, "sm_90a", "sm_90", "sm_100"),
        (Format::Ptx, "sm_103f", "sm_103", "sm_100 sm_120"),
        (Format::CodeObject, "gfx90a", "gfx90a gfx90a:xnack+", "gfx908 gfx942 sm_90"),
        (Format::CodeObject, "gfx90a:xnack+", "gfx90a:sramecc-:xnack+", "gfx90a gfx90a:xnack-"),
        (Format::CodeObject, "gfx11-generic", "gfx1100 gfx1151", "gfx1030 gfx1200 gfx9-generic"),
    ];
    for (format, code, yes, no) in rules {
        for (gpus, expected) in [(yes, true), (no, false)] {
            for gpu in gpus.split(' ') {
                assert_eq!(arch(code).runs_on(format, &arch(gpu)), expected, "{format:?} {code} on {gpu}");
            }
        }
    }
}

#[test]
fn ptx_is_known_behind_a_mark_and_long_comments() {
    for len in 4080..4100 {
        let text =
            format!("\u{feff}/*{}*/// x\r\n.version 8.0\r\n.target sm_80, debug\r\n\0\0", " ".repeat(len));
        let images = read_images(&blob(text.clone())).unwrap();
        assert_eq!(described(&images), [(Format::Ptx, Some(arch("sm_80")), text[3..text.len() - 2].into())]);
    }
    assert_eq!(identify(&blob("\u{feff}; ModuleID = '.version'\r\n")).unwrap(), FileKind::Text);
    assert_eq!(identify(&blob("text\0then more")).unwrap(), FileKind::Unknown);
}

#[test]
fn ptx_declarations_are_listed() {
    let listing = list(&ptx("sm_80", DECLARATIONS)).unwrap();
    let mut symbols: Vec<_> =
        listing.symbols.iter().filter(|(_, symbol)| symbol.constant.is_some()).collect();
    symbols.sort_by_key(|&(name, _)| name);
    let describe = |(name, symbol): (_, &Symbol)| {
        format!("{name} {:?} {} {:?}", symbol.kind, symbol.size, symbol.binding)
    };
    assert_eq!(
        symbols.into_iter().map(describe).collect::<Vec<_>>(),
        [
            "grid Variable 48 Weak",
            "pointers Variable 24 Local",
            "single Variable 8 Weak",
            "tally Managed 4 Global"
        ]
    );
    assert_eq!(listing.symbols["grid"].constant, Some(true));
    assert_eq!(listing.symbols["step"].arguments, Some(vec![8, 40]));
    assert_eq!(listing.symbols["helper"].kind, SymbolKind::Function);
    assert_eq!(listing.undefined, ["elsewhere", "table"]);
    assert!(
        error_of(list(&ptx("sm_80", ".entry k() {")))
            .contains("at offset 0x1b: the PTX declaration in line 3")
    );
}

#[test]
fn a_whole_compressed_bundle_stays_compressed_as_version_2() {
    let images = [bitcode(Some("gfx90a"), b"one"), bitcode(Some("gfx1100"), b"two")];
    let plain = packed(Vendor::Amd, &images);
    for (version, method) in [(1, 0), (1, 1), (2, 0), (3, 1)] {
        let twice = compressed_bundle(&plain, version, method).repeat(2);
        let bundles = containers(twice);
        assert_eq!(described(&bundles[1]), described(&images));
        assert_eq!(packed(Vendor::Amd, &bundles[1]), compressed_bundle(&plain, 2, method));
        assert_eq!(packed(Vendor::Amd, &bundles[0][..1]), packed(Vendor::Amd, &images[..1]));
        assert_eq!(packed(Vendor::Amd, &[bundles[0][0].clone(), bundles[1][1].clone()]), plain);
    }
}

#[test]
fn archives_give_long_bsd_and_nested_names() {
    let inner = [archive::MAGIC, &member("#1/8", b"bsd.o\0\0\0odd")].concat();
    let members = [
        member("/", b"index"),
        member("//", b"a long name.o/\n"),
        member("/0", b"x"),
        member("in.a/", &inner),
    ];
    let members = archive_members(&blob([archive::MAGIC, &members.concat()].concat()), None).unwrap();
    let members: Vec<_> = members.iter().map(|member| (member.name(), member.len())).collect();
    assert_eq!(members, [("input(a long name.o)", 1), ("input(in.a)(bsd.o)", 3)]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nest = |inner: Vec<u8>, _| [archive::MAGIC, &member("a/", &inner)].concat();
    let deepest = (0..limits::ARCHIVE_DEPTH).fold(b"x".to_vec(), nest);
    assert_eq!(archive_members(&blob(deepest.clone()), None).unwrap().len(), 1);
    assert!(error_of(archive_members(&blob(nest(deepest, 0)), None)).contains("deeper than the limit"));

    let crowded = [bundle::MAGIC, &(limits::CONTAINER_ENTRIES + 1).to_le_bytes()].concat();
    assert!(error_of(read_images(&blob(crowded))).contains("more images than the limit"));

    let mut bomb = compressed_bundle(b"", 3, 1);
    bomb[16..24].copy_from_slice(&(limits::DECOMPRESSED_BYTES + 1).to_le_bytes());
    assert!(error_of(read_images(&blob(bomb))).contains("above the limit"));
}

fn samples() -> Vec<Vec<u8>> {
    let ptx = ptx("sm_90a", DECLARATIONS);
    let bundle = packed(Vendor::Amd, &[bitcode(Some("gfx90a"), b"")]);
    vec![
        ptx.contents().unwrap().contents().unwrap().into_owned(),
        packed(Vendor::Nvidia, &[ptx]),
        compressed_bundle(&bundle, 1, 0),
        compressed_bundle(&bundle, 3, 1),
        bundle,
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn fatbins_round_trip(
        entries in prop::collection::vec((select(&["sm_75", "sm_90a", "sm_120f"][..]), "[a-z;]{0,20}"), 0..4),
        padding in 0..5000_usize,
    ) {
        let images: Vec<_> = entries.iter().map(|(target, body)| ptx(target, body)).collect();
        let fatbin = packed(Vendor::Nvidia, &images);
        let read = containers([fatbin.clone(), vec![0; padding]].concat().repeat(2));
        prop_assert_eq!(read.len(), 2);
        prop_assert_eq!(described(&read[1]), described(&images));
        prop_assert_eq!(packed(Vendor::Nvidia, &read[0]), fatbin);
    }

    #[test]
    fn bundles_round_trip(
        entries in prop::collection::vec(
            (prop::option::of(select(&["gfx90a:xnack-", "gfx10-3-generic", "sm_80"][..])), any::<Vec<u8>>()),
            0..4,
        ),
    ) {
        let images: Vec<_> = entries.iter().map(|(target, rest)| bitcode(*target, rest)).collect();
        let read = read_images(&blob(packed(Vendor::Amd, &images))).unwrap();
        prop_assert_eq!(described(&read), described(&images));
    }

    #[test]
    fn a_container_is_found_wherever_it_lies(index in 1..5_usize, before in 0..6000_usize, after: Vec<u8>) {
        let container = samples().swap_remove(index);
        let mut found = Vec::new();
        visit_embedded(&blob([&b"CCOB"[..], &vec![7; before], &container, &after].concat()), |len, images| {
            found.push((len, described(&images)));
            Ok(())
        })?;
        prop_assert_eq!(found, [(container.len() as u64, described(&read_images(&blob(container))?))]);
    }

    #[test]
    fn unit_ids_are_taken_out_of_any_text(text in "(_GLOBAL__N__|_INTERNAL_|__nv_static_|__intern__|0badcafe|[0-9_é]){0,12}") {
        prop_assert!(unit_id::without_unit_ids(text.as_bytes()).len() <= text.len());
    }

    #[test]
    fn repacking_keeps_the_chosen_images(
        entries in prop::collection::vec(("[a-c;]{0,400}", any::<bool>()), 0..5),
        vendor in select(&[Vendor::Nvidia, Vendor::Amd][..]),
        was_compressed: bool,
        recompress: bool,
    ) {
        let image = |body: &str| match vendor {
            Vendor::Nvidia => ptx("sm_80", body),
            Vendor::Amd => bitcode(Some("gfx90a"), body.as_bytes()),
        };
        let (images, kept): (Vec<_>, Vec<_>) = entries.iter().map(|(body, is_kept)| (image(body), is_kept)).unzip();
        let jobs = Jobs::new(None);
        let compressor = &Compressor::new(1, &jobs);
        let stored = blob(pack(vendor, &images, was_compressed.then_some(compressor)).unwrap().to_vec().unwrap());
        let repacked = blob(repack(&stored, &kept, compressor, recompress).unwrap().to_vec().unwrap());
        let expected: Vec<_> = entries.iter().filter(|(_, is_kept)| *is_kept).map(|(body, _)| image(body)).collect();
        prop_assert_eq!(described(&read_images(&repacked).unwrap()), described(&expected));
    }

    #[test]
    fn damage_is_harmless_or_named(mut bytes in select(samples()), place: Index, bit in 0..8_u32, truncate: bool) {
        let place = place.index(bytes.len().min(1024));
        if truncate { bytes.truncate(place) } else { bytes[place] ^= 1_u8 << bit }
        let read = |image: &Image| list(image).and(profile::read(image, profile::Depth::AllDigests)).map(drop);
        let listed = read_images(&blob(bytes)).and_then(|images| images.iter().try_for_each(read));
        if let Err(error) = listed {
            prop_assert!(error.to_string().starts_with("input"), "{}", error);
        }
    }
}
