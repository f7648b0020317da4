package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"testing"
)

// tinyWebP is a lossless WebP of one transparent pixel. Go has no encoder to make one with.
const tinyWebP = "RIFF\x16\x00\x00\x00WEBPVP8L\x09\x00\x00\x00\x2f\x00\x00\x00\x10\x88\x88\x08\x00\x00"

func encodePNG(tb testing.TB, img image.Image) []byte {
	tb.Helper()
	var file bytes.Buffer
	must(tb, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, img))
	return file.Bytes()
}

func TestViewImage(t *testing.T) {
	inSampledDialects(t, func(t *testing.T, s *stack) {
		api := s.api()
		s.newBox()
		put := func(file []byte) args {
			must(t, api.WriteFile(t.Context(), s.boxID, "picture", file))
			return args{"path": "picture"}
		}
		small := image.NewGray(image.Rect(0, 0, 30, 20))
		var asJPEG, asGIF bytes.Buffer
		must(t, jpeg.Encode(&asJPEG, small, nil))
		must(t, gif.Encode(&asGIF, small, nil))
		for format, file := range map[string][]byte{"png": encodePNG(t, small), "jpeg": asJPEG.Bytes(), "gif": asGIF.Bytes(), "webp": []byte(tinyWebP)} {
			r := s.ok("box_view_image", put(file))
			equal(t, format, []any{len(r.images), r.images[0].MIMEType, r.images[0].Data}, []any{1, "image/" + format, file})
			lacks(t, r.text+r.structured, base64.StdEncoding.EncodeToString(file))
		}

		// Noise does not compress. The left half is red, to show that the picture survives.
		noisy, random := image.NewRGBA(image.Rect(0, 0, 2400, 600)), rand.New(rand.NewPCG(1, 2))
		for i := range 2400 * 600 {
			noisy.SetRGBA(i%2400, i/2400, color.RGBA{R: uint8(255 * (1 - i%2400/1200)), G: uint8(random.UintN(256)), B: uint8(random.UintN(256)), A: 255})
		}
		r := s.ok("box_view_image", put(encodePNG(t, noisy)))
		shown, _, err := image.Decode(bytes.NewReader(r.images[0].Data))
		must(t, err)
		equal(t, "dimensions", []int{shown.Bounds().Dx(), shown.Bounds().Dy(), r.Width / r.Height}, []int{r.Width, r.Height, 4})
		left, _, _, _ := shown.At(r.Width/4, 10).RGBA()
		right, _, _, _ := shown.At(3*r.Width/4, 10).RGBA()
		if size := base64.StdEncoding.EncodedLen(len(r.images[0].Data)); size > 500_000 || left < 0xb000 || right > 0x5000 {
			t.Errorf("%d characters; red is %x on the left and %x on the right", size, left, right)
		}
		contains(t, r.Note, "2400×600")

		s.fails("box_view_image", put([]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")), "65535×65535")
		s.fails("box_view_image", put([]byte("<svg/>")), "not a PNG")
		s.fails("box_view_image", put(encodePNG(t, small)[:50]), "damaged")
		s.sh("truncate -s 21M picture")
		s.fails("box_view_image", args{"path": "picture"}, "20 MiB")
	})
}
