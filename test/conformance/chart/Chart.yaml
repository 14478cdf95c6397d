apiVersion: v2
name: echo
description: Renders one value into a ConfigMap that has the release's name
version: 1.0.0
