    /** Of boxes in falling order, those that overlap no better one{{ "" if across_classes else " of their class" }}. */
    private fun suppressed(every: List<Box>): List<Box> {
        val kept = ArrayList<Box>()
        for (box in every) if (kept.size < MAX_BOXES && kept.none { same(it, box) }) kept.add(box)
        return kept
    }

    private fun same(a: Box, b: Box): Boolean {
        val wide = maxOf(minOf(a.right, b.right) - maxOf(a.left, b.left), 0f)
        val high = maxOf(minOf(a.bottom, b.bottom) - maxOf(a.top, b.top), 0f)
        val both = (a.right - a.left) * (a.bottom - a.top) + (b.right - b.left) * (b.bottom - b.top)
        return {{ "" if across_classes else "a.label == b.label && " }}wide * high / maxOf(both - wide * high, 1e-9f) > MAX_IOU
    }
