#!/bin/sh
# One kernel on i386 and on a PowerPC G4, with over 400 activated faults for each target. Usage: study.sh [FOLDER]
set -eu
out=${1:-study}

for arch in i386 ppc; do
  upset kernel --arch "$arch" --target stack=6000,register=600,data=110000,code=1000 --seed 1 --out "$out/$arch"
done
upset compare "$out/i386" "$out/ppc" --out "$out/compare.html"
