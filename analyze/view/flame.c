#include "analyze/view/flame.h"

#include "analyze/view/render.h"
#include "analyze/view/svg.h"
#include "format/cleanup.h"

#define WIDTH 1200
#define MARGIN 10
#define INNER (WIDTH - 2 * MARGIN)
#define TOP 62
#define LEVEL_HEIGHT 17
#define LEGEND_HEIGHT 34
/* A box has no room for a name below this width. */
#define LEAST_NAMED "18"

static const struct {
	const char *name;
	uint8_t red, green, blue;
} kinds[] = {
	[FLAME_USER] = { "program", 240, 150, 70 },
	[FLAME_INLINED] = { "inlined", 245, 205, 130 },
	[FLAME_KERNEL] = { "kernel", 110, 175, 230 },
	[FLAME_MADE] = { "JIT", 100, 195, 150 },
	[FLAME_OTHER] = { "other", 195, 195, 195 },
};

/*
 * It reads names as text, and never builds markup from them. It opens the page at the root, where
 * the search is: one deep stack can make a graph many screens tall, and nearly empty at the other
 * end.
 */
static const char script[] =
	"<script><![CDATA[\n"
	"const frame = document.getElementById('boxes'), search = document.getElementById('search');\n"
	"const width = +frame.dataset.width;\n"
	"const boxes = [...frame.children].map(node => ({ node, x: +node.getAttribute('x'),\n"
	"  w: +node.getAttribute('width'), y: Math.abs(node.getAttribute('y')),\n"
	"  rect: node.querySelector('rect'), label: node.querySelector('text') }));\n"
	"function zoom(to) {\n"
	"  for (const box of boxes) {\n"
	"    const from = Math.max(box.x, to.x), until = Math.min(box.x + box.w, to.x + to.w);\n"
	"    const w = until - from > 0.01 ? (until - from) / to.w * width : 0;\n"
	"    box.node.setAttribute('x', (from - to.x) / to.w * width);\n"
	"    box.node.setAttribute('width', w);\n"
	"    box.node.setAttribute('opacity', box.y < to.y ? 0.5 : 1);\n"
	"    box.label.setAttribute('display', w < " LEAST_NAMED " ? 'none' : 'inline');\n"
	"  }\n"
	"}\n"
	"for (const box of boxes) box.node.onclick = () => zoom(box);\n"
	"search.textContent = 'Click a box to zoom, or here to search';\n"
	"if (self === top) addEventListener('load', () => scrollTo(0, search.getAttribute('y') - innerHeight + 24));\n"
	"search.onclick = () => {\n"
	"  const word = prompt('Mark the names that contain:') || '';\n"
	"  let sum = 0, reached = 0;\n"
	"  for (const box of boxes) {\n"
	"    const hit = word && box.label.textContent.includes(word);\n"
	"    box.rect.style.fill = hit ? '#e58be0' : '';\n"
	"    if (hit && box.x + box.w > reached) {\n"
	"      sum += box.x + box.w - Math.max(box.x, reached);\n"
	"      reached = box.x + box.w;\n"
	"    }\n"
	"  }\n"
	"  search.textContent = word ? `${word}: ${(100 * sum / width).toFixed(1)}%` : 'Search';\n"
	"};\n"
	"]]></script>\n";

void flame_free(struct flame *flame)
{
	buffer_free(&flame->boxes);
}

/* A name has the same shade everywhere. */
static void put_fill(struct buffer *out, enum flame_kind kind, const char *name)
{
	struct kerf_value text = value_string(name);
	int shade = *name ? (int)(value_hash(0, &text) % 41) - 20 : 0;
	buffer_printf(out, " fill=\"#%02x%02x%02x\"", kinds[kind].red + shade / 2,
		      kinds[kind].green + shade, kinds[kind].blue + shade);
}

/* An inner svg clips its name. */
void flame_add(struct flame *flame, const struct flame_box *box)
{
	struct buffer *out = &flame->boxes;
	flame->levels = MAX(flame->levels, box->level + 1);
	buffer_printf(out, "<svg x=\"%.3f\" y=\"%d\" width=\"%.3f\" height=\"%d\"><title>",
		      box->start * INNER, (flame->hangs ? 1 : -1) * (int)box->level * LEVEL_HEIGHT,
		      box->share * INNER, LEVEL_HEIGHT - 1);
	render_xml_text(out, box->name);
	buffer_byte(out, '\n');
	render_xml_text(out, box->details);
	buffer_text(
		out,
		"</title><rect width=\"100%\" height=\"100%\" stroke=\"#fff\" stroke-width=\"0.4\"");
	put_fill(out, box->kind, box->name);
	buffer_printf(out, "/><text x=\"3\" y=\"12\"%s>",
		      box->share * INNER < strtod(LEAST_NAMED, NULL) ? " display=\"none\"" : "");
	render_xml_text(out, box->name);
	buffer_text(out, "</text></svg>\n");
}

void flame_finish(const struct flame *flame, const char *title, const char *subtitle,
		  struct buffer *out)
{
	AUTO(buffer_free) struct buffer body = { 0 };
	unsigned bottom = TOP + flame->levels * LEVEL_HEIGHT;
	svg_text(&body, MARGIN, 46, "start", subtitle);
	buffer_printf(
		&body,
		"<text id=\"search\" x=\"%d\" y=\"%u\" text-anchor=\"end\" cursor=\"pointer\" fill=\"#666\"/>\n"
		"<g id=\"boxes\" data-width=\"%d\" transform=\"translate(%d %u)\" font-size=\"12\" cursor=\"pointer\">\n",
		WIDTH - MARGIN, flame->hangs ? 26 : bottom + 22, INNER, MARGIN,
		flame->hangs ? TOP : bottom - LEVEL_HEIGHT);
	buffer_add(&body, flame->boxes.data, flame->boxes.len);
	buffer_text(&body, "</g>\n");
	for (unsigned i = 0; i < COUNT_OF(kinds); i++) {
		buffer_printf(&body, "<rect x=\"%u\" y=\"%u\" width=\"12\" height=\"12\"",
			      MARGIN + 100 * i, bottom + 11);
		put_fill(&body, i, "");
		buffer_text(&body, "/>");
		svg_text(&body, MARGIN + 100 * i + 18, bottom + 22, "start", kinds[i].name);
	}
	buffer_text(&body, script);
	body.failed |= flame->boxes.failed;
	svg_page_sized(out, title, &body, WIDTH, MARGIN, bottom + LEGEND_HEIGHT);
}
