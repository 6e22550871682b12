#!/bin/sh
# Compares the same kernel on i386, on a PowerPC G4 and on arm64. docs/kernel-studies.md has the results.
# Most faults are never used by the kernel, so each target gets enough runs for some hundreds that are.
# Usage: study.sh [FOLDER [OPTION]...], with options for upset kernel such as --long-workload
set -eu
out=${1:-study}
[ $# -eq 0 ] || shift

for arch in i386 ppc arm64; do
  upset kernel --arch $arch --target stack=1200,register=400,data=46000,code=600 --seed 1 --out "$out/$arch" "$@"
  [ $arch = i386 ] || upset compare "$out/i386" "$out/$arch" --out "$out/i386-$arch.html"
done
