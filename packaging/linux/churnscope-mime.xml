<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-churnscope">
    <comment>Churnscope project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="churnscope"/>
    <glob pattern="*.churnscope"/>
  </mime-type>
</mime-info>
