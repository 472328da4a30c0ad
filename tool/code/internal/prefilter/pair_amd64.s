//go:build !purego

#include "textflag.h"

// MATCH sets each byte of out at whose place, 32 from offset on, both bytes of the pair match.
#define MATCH(offset, out) \
	VPOR     offset(SI)(AX*1), Y1, out; \
	VPOR     offset(DI)(AX*1), Y3, Y6;  \
	VPCMPEQB out, Y0, out;              \
	VPCMPEQB Y6, Y2, Y6;                \
	VPAND    Y6, out, out

// func scanBlocks(as, bs *byte, size int, p *pair) int
TEXT ·scanBlocks(SB), NOSPLIT, $0-40
	MOVQ         as+0(FP), SI
	MOVQ         bs+8(FP), DI
	MOVQ         size+16(FP), CX
	MOVQ         p+24(FP), DX
	VPBROADCASTB 0(DX), Y0
	VPBROADCASTB 1(DX), Y1
	VPBROADCASTB 2(DX), Y2
	VPBROADCASTB 3(DX), Y3
	XORQ         AX, AX

loop:
	MATCH(0, Y4)
	MATCH(32, Y5)
	VPOR      Y4, Y5, Y6
	VPMOVMSKB Y6, BX
	TESTL     BX, BX
	JNZ       found
	ADDQ      $64, AX
	CMPQ      AX, CX
	JB        loop
	JMP       done

found:
	VPMOVMSKB Y4, BX
	VPMOVMSKB Y5, DX
	SHLQ      $32, DX
	ORQ       DX, BX
	BSFQ      BX, BX
	ADDQ      BX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
